"""Which rows of a grid are the table, and how several grids make one."""
