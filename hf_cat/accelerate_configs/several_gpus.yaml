# One process for each GPU of a machine. For more than two, pass --num_processes.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
use_cpu: false
gpu_ids: all
num_machines: 1
num_processes: 2
