# One GPU. hf_cat uses bf16 if the GPU has it, so no precision is set here.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
use_cpu: false
num_machines: 1
num_processes: 1
