#!/usr/bin/env bash
# The runs behind the two papers' tables: the recipes, cut to fit a CPU.
# It takes many hours, skips the cells that are saved, and passes its arguments to every run.
set -euo pipefail
cd "$(dirname "$0")/.."
asked=("$@")

run() { python -m recipes.run "recipes/$1.yaml" "${@:2}" "${asked[@]}"; }
paper() { run "beyond_fine_tuning/$1" --set word_vectors=encoder "${@:2}"; }
minilm=(--encoder sentence-transformers/all-MiniLM-L6-v2)
best_cnn=(--set 'domains=[cnn-ns]')
# The paper's 2e-5 is for full fine-tuning, and would hold these two back.
adapter=(--methods adapter --set learning_rate=3e-4 --set head_learning_rate=1e-3)
lora=(--methods lora --set learning_rate=5e-4 --set head_learning_rate=1e-3)
sizes=(--set 'sizes=[100, 200, 500, 1000, 2000]')

paper table5 --methods probe,bow,cca+bow,kcca+bow,frozen+bow,cnn,cca,kcca,frozen
paper table2 --methods finetune,joint --seeds 3 --patience 2 "${best_cnn[@]}"
paper table2 "${adapter[@]}" --seeds 1 --patience 2
paper table2 "${lora[@]}" --seeds 1 --patience 2
run beyond_fine_tuning/defaults --data amazon,yelp,imdb
run beyond_fine_tuning/defaults --data mr,mpqa,subj,trec --seeds 1
paper table6 --methods probe,cnn,cca,frozen --seeds 3
paper table3 --methods probe,finetune,frozen,joint --seeds 1 --epochs 3 "${minilm[@]}"
paper table3 "${adapter[@]}" --seeds 1 --epochs 3 "${minilm[@]}"
paper figure1 --methods frozen --seeds 3 "${sizes[@]}"
paper figure1 --seeds 3 --patience 2 "${sizes[@]}" "${minilm[@]}"
paper footnote2 --seeds 3 --patience 2 "${minilm[@]}"
paper overhead --data amazon "${minilm[@]}"
paper overhead --data amazon --methods frozen
paper table4 --seeds 3
paper residuals --seeds 3
run beyond_fine_tuning/theorems

run fine_bert/quora
run fine_bert/stsb
run fine_bert/stsb --set head_learning_rate=1e-3
run fine_bert/sst5 --set rows=2000 --patience 2 "${minilm[@]}"
for ablation in heads pair_features sharing clusters extra_data extra_layers stripping gradual_unfreezing; do
    run "fine_bert/ablations/$ablation" --set rows=2000 --patience 2 "${minilm[@]}"
done

# This needs the sample of GloVe that beyond_fine_tuning/README.md describes.
paper table2 --methods cnn,cca,kcca,frozen --set 'domains=[cnn-s, cnn-ns]' \
    --set word_vectors=glove.6B.50d.subset.txt.gz
