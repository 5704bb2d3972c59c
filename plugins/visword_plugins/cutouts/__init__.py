"""The steps of a cut-out: colour models, the graph of superpixels, and the edge at full size."""
