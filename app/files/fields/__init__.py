"""SQL that turns a column's text into ids, numbers or times, and says why a cell is wrong."""
