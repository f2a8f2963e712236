"""What the crews took out: their spreadsheets, the weight that a mat stands for, and the month's figures."""
