# The public data sets. `source.files` maps each file to the split, or the label, of its rows.

amazon:
  title: Sentiment of product reviews
  credit: Kotzias, Denil, de Freitas and Smyth (2015); reviews from McAuley and Leskovec (2013)
  terms: CC BY 4.0
  rows: {all: 1000}
  source: &uci
    layout: uci
    repository: microsoft/ML-Server-Python-Samples
    commit: 602efb8f561998d438fed0c51f63a6ecd3077248
    folder: microsoftml/202/data/sentiment_analysis
    files: {amazon_cells_labelled.txt: all}

imdb:
  title: Sentiment of film reviews
  credit: Kotzias, Denil, de Freitas and Smyth (2015); reviews from Maas et al. (2011)
  terms: CC BY 4.0
  rows: {all: 1000}
  notes: ["These are single sentences, not the IMDB set of 50,000 reviews."]
  source:
    <<: *uci
    files: {imdb_labelled.txt: all}

yelp:
  title: Sentiment of restaurant reviews
  credit: Kotzias, Denil, de Freitas and Smyth (2015); reviews from the Yelp Dataset Challenge
  terms: CC BY 4.0
  rows: {all: 1000}
  source:
    <<: *uci
    files: {yelp_labelled.txt: all}

mr:
  title: Sentiment of film reviews
  credit: Pang and Lee (2005)
  terms: not stated
  rows: {all: 10662}
  notes: [Rows are sorted by label.]
  source: &harvard
    layout: file_per_label
    repository: harvardnlp/sent-conv-torch
    commit: d61ded09c99c0199d8c5bca946cd65864de2b296
    folder: data/raw
    encoding: cp1252
    files: {rt-polarity.neg: negative, rt-polarity.pos: positive}

mpqa:
  title: Polarity of opinion phrases
  credit: Wiebe, Wilson and Cardie (2005)
  terms: not stated for this copy; the whole MPQA corpus has terms of its own
  rows: {all: 10606}
  notes:
    - Rows are sorted by label.
    - 2,365 rows repeat another, and 3 texts are empty.
  source:
    <<: *harvard
    encoding: utf-8
    files: {mpqa.neg: negative, mpqa.pos: positive}

subj:
  title: Subjective or objective sentences
  credit: Pang and Lee (2004)
  terms: not stated
  rows: {all: 10000}
  notes: [Rows are sorted by label.]
  source:
    <<: *harvard
    files: {subj.objective: objective, subj.subjective: subjective}

trec:
  title: Type of question
  credit: Li and Roth (2002); Hovy et al. (2001)
  terms: not stated
  rows: {train: 5452, test: 500}
  source:
    <<: *harvard
    layout: trec
    files: {TREC.train: train, TREC.test: test}

cr:
  title: Sentiment of customer reviews
  credit: Hu and Liu (2004)
  terms: not stated
  rows: {all: 3775}
  notes:
    - Rows are sorted by label.
    - 4 texts are empty.
  source:
    <<: *harvard
    encoding: utf-8
    files: {custrev.neg: negative, custrev.pos: positive}

sst5:
  title: Sentiment of film reviews, in five grades
  credit: Socher et al. (2013); sentences from Pang and Lee (2005)
  terms: not stated
  rows: {train: 8544, validation: 1101, test: 2210}
  notes: [Its sentences are those of mr.]
  source:
    layout: sst
    repository: prrao87/fine-grained-sentiment
    commit: a4401669eecbe9dda494faf36afe1e6a0b065a38
    folder: data/sst
    files: {sst_train.txt: train, sst_dev.txt: validation, sst_test.txt: test}

stsb:
  title: Similarity of two sentences, from 0 to 5
  credit: Cer, Diab, Agirre, Lopez-Gazpio and Specia (2017)
  terms: scores CC BY-SA 4.0; the texts keep the terms of their several sources
  labels: {label: regression}
  rows: {train: 5749, validation: 1500, test: 1379}
  notes: [It shares pairs with mrpc and caption sources with sick.]
  source:
    layout: stsb
    repository: Sanjithae/sensim
    commit: b914da2b0f03fd2e1192f4dfe23f34841c5d5cb2
    folder: data
    files: {sts-train.csv: train, sts-dev.csv: validation, sts-test.csv: test}

sick:
  title: Relatedness of two sentences, from 1 to 5
  credit: Marelli et al. (2014)
  terms: CC BY-NC-SA 3.0 (non-commercial)
  labels: {label: regression}
  rows: {train: 4500, validation: 500, test: 4927}
  source:
    layout: sick
    repository: brmson/dataset-sts
    commit: e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081
    folder: data/sts/sick2014
    files: {SICK_train.txt: train, SICK_trial.txt: validation, SICK_test_annotated.txt: test}

quora:
  title: Duplicate questions
  credit: Iyer, Dandekar and Csernai (2017); sampled by the staff of Stanford's CS224N
  terms: Quora's terms of service, reported to be non-commercial
  rows: {train: 14212, validation: 3000, test: 3000}
  notes:
    - This sample of the 404,000 pairs is neither a standard split nor the Fine BERT report's.
  source:
    layout: quora
    repository: gpoesia/minbert-default-final-project
    commit: 7ac8260577fc12a86c7aaf38918056c30054ef39
    folder: data
    files: {quora-dev.csv: all}

mrpc:
  title: Paraphrases in news
  credit: Dolan and Brockett (2005)
  terms: Microsoft Research Shared Source licence (non-commercial)
  rows: {train: 3668, validation: 408, test: 1725}
  source:
    layout: mrpc
    repository: MegEngine/Models
    commit: 78882f9cbaa037ad701f47d47bb80b66ad95ce87
    folder: official/nlp/bert/glue_data/MRPC
    files: {train.tsv: train, dev.tsv: validation, msr_paraphrase_test.txt: test}

mosei:
  title: Sentiment of transcribed speech
  credit: Zadeh, Liang, Poria, Cambria and Morency (2018)
  terms: not stated for the data
  labels: {label: classification, score: regression}
  rows: {train: 16326, validation: 1871, test: 4659}
  notes:
    - The score is the mean rating, from -3 to 3, and the label is its sign.
  source:
    layout: mosei
    repository: LeMei/UniMSE
    commit: cae0438de360d51a1d072d7915cd8e6d6bd3c38d
    folder: texts/MOSEI
    files: {MOSEI-label.csv: all}

banking77:
  title: Intent of a bank's customers, in 77 classes
  credit: Casanueva, Temčinas, Gerz, Henderson and Vulić (2020)
  terms: CC BY 4.0
  rows: {train: 10003, test: 3080}
  notes: [Rows are grouped by label.]
  source:
    layout: banking
    repository: PolyAI-LDN/task-specific-datasets
    commit: 57ec275d8078af65b7731c2a98be812d844a6d6b
    folder: banking_data
    files: {train.csv: train, test.csv: test}
