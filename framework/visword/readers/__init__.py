"""Reading images (`images`) and labelled data sets (`datasets`)."""
