# The time to answer one text from the command line, on an idle machine.
measure: recipes.serving.speed:start
data: [banking77]
options: {models: [teacher, int8, student-onnx], runs: 3}
toy: {models: [student-onnx], runs: 1}
