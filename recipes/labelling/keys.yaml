# The time from a key to the next text. It needs Chromium, and an idle machine.
measure: recipes.labelling.measure:keys
data: [banking77, nlupp_banking]
options: {answers: 100, encoder: null}
toy: {answers: 3}
