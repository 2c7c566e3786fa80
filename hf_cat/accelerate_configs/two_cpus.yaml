# Two processes on a machine without a GPU. MULTI_GPU is what makes Accelerate start several:
# MULTI_CPU needs MPI, and starts only one without it.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
use_cpu: false
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
