# Rows a second from CSV to CSV, on an idle machine.
measure: recipes.serving.speed:rates
data: [banking77, clinc150, trec, ag_news, mr, github_issues]
