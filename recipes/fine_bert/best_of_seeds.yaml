# Iteration 15: each final system with several seeds. The table takes the best on validation.
cells: recipes.fine_bert.final:seed_cells
results: fine_bert/final.jsonl
data: [sst5, quora, stsb]
seeds: 5  # the report gives no number
options:
  rows: null  # the most training rows
  output: null  # a folder to save the checkpoints in
toy: {data: [stsb], seeds: 2}
