# Seconds to train on the bundled sample, and texts a second, on this machine's GPU or CPU.
measure: recipes.growth.device:timed
methods: [frozen, contrastive, joint, finetune]
grid: {size: [tiny, small]}
toy: {size: tiny, methods: [frozen]}
