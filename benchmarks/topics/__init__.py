"""One file a topic. Each public function is a benchmark that yields rows."""
