"""Files and tables to parts that yield batches."""
