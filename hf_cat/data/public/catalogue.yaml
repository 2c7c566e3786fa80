# The public data sets. `source.files` maps each file to the split, or the label, of its rows.
# A `sample` has no repeat, e-mail address or phone number, and is shuffled with a fixed seed, so its
# scores are not comparable with published ones.

amazon:
  title: Sentiment of product reviews
  credit: Kotzias, Denil, de Freitas and Smyth (2015); reviews from McAuley and Leskovec (2013)
  terms: CC BY 4.0
  rows: {all: 1000}
  sha256: 339fc9e9c9a90e92c1196d8cf455c4dabdd885366d23e8520681d1dfb5f83163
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
  sha256: a6b38dd6016c3c5abcadecb6cbecfd97648371c73b8a01170be906b56bcb4818
  notes: ["These are single sentences, not the IMDB set of 50,000 reviews."]
  source:
    <<: *uci
    files: {imdb_labelled.txt: all}

yelp:
  title: Sentiment of restaurant reviews
  credit: Kotzias, Denil, de Freitas and Smyth (2015); reviews from the Yelp Dataset Challenge
  terms: CC BY 4.0
  rows: {all: 1000}
  sha256: 1e00ab8e1416278c76f06be90491ad0ff5422b8b32e3d389495e6ba537b9f2f5
  source:
    <<: *uci
    files: {yelp_labelled.txt: all}

mr:
  title: Sentiment of film reviews
  credit: Pang and Lee (2005)
  terms: not stated
  rows: {all: 10662}
  sha256: 65d2c7879bc2f68511c7ed2bdcffb1b3aaf32fb783dde4188446e9c822892269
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
  sha256: b7491fe6cc079d5ba075a6f9cc96b012a388d5540485bd97aaa75aa03f8682b3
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
  sha256: 3fc0c4b037a028965076de7a7d32cc4f3e3293ade18699ead6d5d0b337cbfded
  notes: [Rows are sorted by label.]
  source:
    <<: *harvard
    files: {subj.objective: objective, subj.subjective: subjective}

trec:
  title: Type of question
  credit: Li and Roth (2002); Hovy et al. (2001)
  terms: not stated
  rows: {train: 5452, test: 500}
  sha256: 77a62ab2c06cb0586efd60abc2c74d2bc6efb2e3d64087e553fccf84f0f885fd
  source:
    <<: *harvard
    layout: trec
    classes:
      {ABBR: abbreviation, DESC: description, ENTY: entity, HUM: human, LOC: location, NUM: numeric}
    files: {TREC.train: train, TREC.test: test}

cr:
  title: Sentiment of customer reviews
  credit: Hu and Liu (2004)
  terms: not stated
  rows: {all: 3775}
  sha256: 66df0f4084703c42bb7583775d2d9521c735d2aed97685dcf88121deaf0f2da4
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
  sha256: d617a98ec2027d6375b3153498ea63229b5e438cc2796673eb75819e9a992824
  notes: [Its sentences are those of mr.]
  source:
    layout: sst
    classes:
      __label__1: very negative
      __label__2: negative
      __label__3: neutral
      __label__4: positive
      __label__5: very positive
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
  sha256: 928c37a64f750512b584d0472eb45c8bf92bf3cd27239085e2c28758dc8e27f4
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
  sha256: abdd16bcfdb9d4d76164439241b3dd952bed4704a394ee828bdcfd5ff2ac312e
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
  sha256: 80b4601d6c827f27dddcd5334b67210f22f432129813fa473fe3a4ec173c5282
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
  sha256: 9493b78bf5175a5f093cd9279530f59e2c19a4c4dc638f1e922a273934cce5a7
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
  sha256: 0e55544090a52ab25a23f40bf3da6b420bfb35f68e0ccf591852d1e7a9e768b3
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
  sha256: 24c29ae07a0fcda4b82ac4f2d1416c5334e7ac67a8baa1741d809d66d22951fd
  notes: [Rows are grouped by label.]
  source:
    layout: banking
    repository: PolyAI-LDN/task-specific-datasets
    commit: 57ec275d8078af65b7731c2a98be812d844a6d6b
    folder: banking_data
    files: {train.csv: train, test.csv: test}

clinc150:
  title: Intent of requests to an assistant, in 150 classes
  credit: Larson et al. (2019)
  terms: CC BY 3.0
  rows: {train: 6000, validation: 900, test: 900, oos: 1200}
  sha256: f637cbcb9d4ac57ce8d82db6024891fe69e7a9ba98ca57332c2c0e658f1fcdf8
  sample: {is_balanced: true}
  notes: ["The oos split has off-topic requests, with no label."]
  source:
    layout: clinc
    repository: clinc/oos-eval
    commit: 828f8093932c8fe6ca7936c3d2e52903b1c523de
    folder: data
    files: {data_full.json: all}

ag_news:
  title: Topic of news items
  credit: Zhang, Zhao and LeCun (2015), from Gulli's corpus
  terms: non-commercial
  rows: {train: 6000, test: 1000}
  sha256: 2f17b026b465ada29b34f6d4603ac5a35f591b6612ef9c505d83d05bcc3d6bbd
  sample: {}
  notes: [Both splits are drawn from the official test set.]
  source:
    layout: ag_news
    repository: mhjabreel/CharCnn_Keras
    commit: 555590db4219b1243abb1918effd6a7425a2d75f
    folder: data/ag_news_csv
    files: {test.csv: all}
    classes: {"1": world, "2": sports, "3": business, "4": science and technology}

tweet_emotion:
  title: Emotion of tweets
  credit: &emotion Mohammad, Bravo-Marquez, Salameh and Kiritchenko (2018); Barbieri et al. (2020)
  terms: the task's and Twitter's
  rows: {train: 3232, test: 1000}
  sha256: 69eeb2a17430d102225fe9f0b33fdfdc9589a41d2b6ed5c69a615e4e1c2c16d1
  sample: {}
  source:
    layout: tweeteval
    repository: cardiffnlp/tweeteval
    commit: 4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66
    folder: datasets/emotion
    files: {train: train, test: test}
    classes: &emotions [anger, joy, optimism, sadness]

tweet_sentiment_ar:
  title: Sentiment of Arabic tweets
  credit: Rosenthal, Farra and Nakov (2017); Barbieri, Espinosa Anke and Camacho-Collados (2022)
  terms: the task's and Twitter's
  rows: {train: 1834, test: 869}
  sha256: 6cfc26c39f3cb7eaf286436b3fb93c16d9fc5922fd58f536f5b5711b40caea5c
  sample: {}
  source:
    layout: tweeteval
    repository: cardiffnlp/xlm-t
    commit: 874214d64d96599eb869a033c22ec2cc57d19256
    folder: data/sentiment/arabic
    files: {train: train, test: test}
    classes: &sentiments [negative, neutral, positive]

sib200_ja:
  title: Topic of Japanese sentences
  credit: Adelani et al. (2024); sentences from FLORES-200
  terms: reported to be CC BY-SA 4.0
  rows: {train: 800, test: 204}
  sha256: 5f7ad5ce53e17512878c8fc124b9aa5e9dd8715312dee71aca110dae6e2b778c
  sample: {}
  source:
    layout: sib200
    repository: dadelani/sib-200
    commit: 593cea88519930f776c1a4a1980b6a35b39dca57
    folder: data/annotated/jpn_Jpan
    files: {train.tsv: train, dev.tsv: train, test.tsv: test}

nlupp_banking:
  title: Intents of a bank's customers, several to a text
  credit: Casanueva, Vulić, Spithourakis and Budzianowski (2022)
  terms: CC BY 4.0
  labels: {label: multi_label}
  rows: {train: 1521, test: 517}
  sha256: dea71899ee20074e68ac9b4fcd545eee14e129312dca96aab3b4086b6f191ec6
  sample: {}
  notes: [The source has twenty folds and no test split.]
  source:
    layout: nlupp
    repository: PolyAI-LDN/task-specific-datasets
    commit: 57ec275d8078af65b7731c2a98be812d844a6d6b
    folder: nlupp/data/banking
    files:
      fold0.json: train
      fold1.json: train
      fold2.json: train
      fold3.json: train
      fold4.json: train
      fold5.json: train
      fold6.json: train
      fold7.json: train
      fold8.json: train
      fold9.json: train
      fold10.json: train
      fold11.json: train
      fold12.json: train
      fold13.json: train
      fold14.json: train
      fold15.json: test
      fold16.json: test
      fold17.json: test
      fold18.json: test
      fold19.json: test

github_issues:
  title: Type of software issue reports
  credit: Kallis, Colavito, Al-Kaswan, Pascarella, Chaparro and Rani (2024)
  terms: not stated
  rows: {train: 1348, test: 1000}
  sha256: 93630c20af72adcd70d1b590383d40649bd51f2bb82e1373811ca5b35e7802d7
  sample: {}
  notes:
    - The issues' templates often give the label away.
    - &inexact >-
      The published results are from a copy whose phone numbers were found by another pattern. These
      splits have 98% of its training rows and about three quarters of its test rows, in another
      order, so expect slightly different scores.
  source:
    layout: github_issues
    repository: nlbse2024/issue-report-classification
    commit: 2927bc67eb42db8affd16eaf3e5a6d74f3063961
    folder: data
    files: {issues_train.csv: train, issues_test.csv: test}

newsgroups_long:
  title: Topic of long Usenet posts
  credit: Lang (1995); split by date by Rennie
  terms: not stated
  rows: {train: 1012, test: 500}
  sha256: a0cac689b7e28c44e8142d300f7087ddf2cc954d1c9099194b030d3f2952a23f
  sample: {}
  notes: ["It has only the posts of 250 to 3,000 words, which skews the classes.", *inexact]
  source:
    layout: long_posts
    repository: YunomiXavia/20news-bydate
    commit: 2298b3e1c9f66cc3f2d8bf6da5dd68f15b37eb88
    folder: 20news-bydate
    encoding: latin-1
    files: {20news-bydate-train: train, 20news-bydate-test: test}
    classes:
      alt.atheism: atheism
      comp.graphics: computer graphics
      comp.os.ms-windows.misc: Microsoft Windows
      comp.sys.ibm.pc.hardware: PC hardware
      comp.sys.mac.hardware: Mac hardware
      comp.windows.x: X Window System
      misc.forsale: for sale
      rec.autos: cars
      rec.motorcycles: motorcycles
      rec.sport.baseball: baseball
      rec.sport.hockey: hockey
      sci.crypt: cryptography
      sci.electronics: electronics
      sci.med: medicine
      sci.space: space
      soc.religion.christian: Christianity
      talk.politics.guns: gun politics
      talk.politics.mideast: Middle East politics
      talk.politics.misc: general politics
      talk.religion.misc: general religion

# In these, `label` is by people, and `llm_label` is a language model's recorded answer.

banking77_llm:
  title: Intent of a bank's customers, with the answers of GPT-4 given examples
  credit: Casanueva, Temčinas, Gerz, Henderson and Vulić (2020); answers recorded by OCaTS's authors
  terms: CC BY 4.0; the answers' repository is MIT
  labels: &answered {label: classification, llm_label: classification}
  rows: {train: 3000, test: 1000}
  sha256: 4a391da11ae6edaf5635267005a987a1a926a6be81b9199f57b510bc8e490eaa
  sample: {drops_conflicts: false}
  notes: [Its splits cut across those of banking77.]
  source:
    layout: banking_with_answers
    repository: stoyian/OCaTS
    commit: 26d5acf9298ef0336041b4ab6fada39d23ab5b70
    folder: data
    files: {raw/banking77/test.csv: all, processed/banking77/dev.csv: all}
    beside: data/processed/banking77/train.csv

tweet_emotion_llm:
  title: Emotion of tweets, with the zero-shot answers of GPT-4
  credit: *emotion
  terms: the task's and Twitter's; none stated for the answers
  labels: *answered
  rows: {train: 920, test: 500}
  sha256: 6c91ef5e444b435b4fbe2b59316e0a0e6aed4a82bae5030539ace25f1317e38a
  sample: {drops_conflicts: false}
  notes: [Both splits overlap the test split of tweet_emotion.]
  source: &boffl
    layout: tweeteval
    repository: Boffl/gpt-classifier
    commit: 796c07cb21ef993c8fae225dccf3a2eb32531e88
    folder: raw_data/emotion
    files: {test: all}
    classes: *emotions
    beside: gpt-4_predictions/zero_shot/emotion.txt

tweet_sentiment_llm:
  title: Sentiment of tweets, with the zero-shot answers of GPT-3.5
  credit: Rosenthal, Farra and Nakov (2017)
  terms: the task's and Twitter's; none stated for the answers
  labels: *answered
  rows: {train: 3000, test: 1000}
  sha256: 8c391a54c9575415e701b1ab034840e0022201baf4bd3c71b41a891b3180686d
  sample: {drops_conflicts: false}
  source:
    <<: *boffl
    folder: raw_data/sentiment
    classes: *sentiments
    beside: gpt-3_predictions/predictions_zero_shot/sentiment.txt
