# Iteration 6: STS-B with SICK's training rows, and likewise SST-5 with MOSEI's.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [sst5, stsb]
methods: [linear, extra-data]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows from each source
toy: {data: [sst5, stsb]}
