# How many MIG slices a whole GPU has, by a pattern for its name. The driver's figures mislead in a virtual machine,
# where a share of a GPU is listed as a GPU with that share's memory.
source: https://docs.nvidia.com/datacenter/tesla/mig-user-guide/610/supported-gpus.html
slices:
  RTX PRO 6000|A30: 4
  RTX PRO (5000|4500): 2
  A100|H20|H100|G?H200|G?B200: 7
