# A new class that is a tenth of a file, and the same file without it.
measure: recipes.discovery.measure:new_class
data: [banking77, clinc150]
seeds: 10
options: {known_classes: 12, encoder: null}
threads: 1
toy: {known_classes: 2}
