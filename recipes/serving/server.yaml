# 32 clients that send single texts, on an idle machine.
measure: recipes.serving.speed:serve
data: [banking77]
methods: [teacher, onnx, student-onnx]
toy: {methods: [student-onnx]}
