# Numerical checks of theorems 1 and 2. They need no encoder and no data.
cells: recipes.beyond_fine_tuning.theorems:cells
options:
  instances: 200  # of theorem 1
  rows: 4000  # of theorem 2
toy: {instances: 3, rows: 200}
