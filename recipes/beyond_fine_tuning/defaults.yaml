# joint and finetune with hf_cat's own settings, on the splits of tables 2 and 3.
cells: recipes.beyond_fine_tuning.experiments:accuracies
data: [amazon, yelp, imdb, mr, mpqa, subj, trec]
methods: [finetune, joint]
seeds: 3
settings:
  encoder: sentence-transformers/all-MiniLM-L6-v2
options:
  domains: [cnn-ns]
