# Iterations 1 and 2: one model for three tasks, against one each. Frozen heads share nothing, so
# those two differ only in their rate. The last two systems tune the encoder, shared and not.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [sst5, quora, stsb]
methods: [concatenation-slow, concatenation, linear-tuned-shared, linear-tuned]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
