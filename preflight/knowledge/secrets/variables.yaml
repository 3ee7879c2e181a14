# Environment variables whose values a report may show. Every other value is hidden.
#
# `names` are shell patterns, with `*` and `{a,b}`. A value must also have the form that `values` names:
#   count    a switch, such as `true`, or a number below 100
#   number   any number, with or without a unit
#   words    choices such as `FLASH_ATTN`, `^docker0,lo` or `expandable_segments:True`
#   paths    one path, or several with colons between them
#   text     anything
# A name that marks a secret (HF_TOKEN_READ), or a value with a credential in it (a URL's password), is hidden anyway.
# The entries have no version range: a name does not come to hold a secret in another release.
#
# Each engines/NAME/secrets.yaml adds its own `families` and `harmless` entries, and may also have:
#   short_flags   pairs of a short flag that takes a secret and its long form
#   domains       the project's public domains, which a bundle does not replace
#   line_starts   regular expressions for the start of its log lines; a bundle looks for host names in front of them

families: # `{family}` in a name stands for each of these
  [NCCL, FLASHINFER, TRITON, CUDA, PYTORCH, TORCH, TORCHINDUCTOR, TORCHDYNAMO, CUBLAS, CUDNN, CUTE, DG, B12X, NVSHMEM,
   UCX, GLOO, OMP, KMP, MKL, HF, TRANSFORMERS, RAY, LMCACHE]

harmless:
  - source: too few bits to be a secret
    values: count
    names: ["*"]

  - source: the sizes and limits in vLLM 0.36.0's envs.py, SGLang 1.0.1's srt/environ.py and NCCL 2.30's NCCL_PARAM
    values: number
    names:
      - "{family}_*{SIZE,BYTES,_MB,_GB,_KB,SPACE,TOKENS,LEN,THRESHOLD,LIMIT,CAPACITY,CHUNK,BUF,BATCH,DEPTH,PIXELS}*"
      - "{family}_*{TIME,INTERVAL,SECONDS,_SEC,_MS,TTL,DELAY,PERIOD,RETR,WAIT,KEEP_ALIVE,DURATION}*"
      - "{family}_*{_CNT,THREADS,CHANNELS,CTAS,STEPS,RATIO,FRACTION,FACTOR,SCALE,CONSTANT}*"
      - "{family}_*{_SMS,_DIM,ROWS,WIDTH,BLOCK,STRIDE,ALIGN,MARGIN,BACKLOG,QUOTA,_CTX,FUEL}*"
      - "{family}{_*,}_{MAX,MIN,NUM,COUNT,PORT}{_*,}"
      - "{MAX_JOBS,NVCC_THREADS,MASTER_PORT,NCCL_IB_TC}"

  - source: the choices in vLLM 0.36.0's envs.py and SGLang 1.0.1's srt/environ.py, and those that earlier releases had
    values: words
    names:
      - "{family}_*{BACKEND,BACKENDS,KERNEL,KERNELS,MODE,METHOD,LEVEL,TYPE,LAYOUT,FORMAT,POLICY,STRATEGY,ALGO,IMPL}"
      - "{family}_*{PRECISION,QUANT,QUANT_ACT,QUANTIZATION,TRANSPORT,DEVICE,DEVICES,VERSION,VERBOSITY,PLUGIN,PLUGINS,ARCH}"
      - "{family}_*{ARCH_LIST,LAYERS,PARTITION,WARMUP,SKIP_OPS,EFFORT,BIND,IFNAME,_IP,_HOST,COLOR}"

  - source: NCCL 2.30's calls of ncclGetEnv and its debug settings
    values: words
    names:
      - "NCCL_{DEBUG,DEBUG_SUBSYS,PROTO,NET,IB_HCA,IB_ADDR_FAMILY,IB_ADDR_RANGE,SOCKET_FAMILY,THREAD_THRESHOLDS}"

  - source: well-known settings of CUDA, PyTorch, OpenMP, UCX, the container toolkit and the C library
    values: words
    names:
      - "{CUDA_DEVICE_ORDER,CUDA_MODULE_LOADING,CUBLAS_WORKSPACE_CONFIG,NVIDIA_VISIBLE_DEVICES,NVIDIA_DRIVER_CAPABILITIES}"
      - "{PYTORCH_CUDA_ALLOC_CONF,PYTORCH_ALLOC_CONF,TORCH_LOGS,TORCH_DISTRIBUTED_DEBUG,MASTER_ADDR,UCX_TLS}"
      - "{OMP_PLACES,OMP_SCHEDULE,KMP_AFFINITY,LANG,LC_ALL,TZ,CC,CXX,PYTHONWARNINGS,PYTHONHASHSEED}"

  - source: the folders and files of the engines' tables, of FlashInfer 0.7.6 and of huggingface_hub 2.9.0
    values: paths
    names:
      - "{family}_*{PATH,DIR,ROOT,HOME,FOLDER,FILE,CACHE,BASE,NVCC}"
      - "{PATH,PYTHONPATH,LD_LIBRARY_PATH,LD_PRELOAD,LIBRARY_PATH,CPATH,HOME,TMPDIR,XDG_*,CONDA_PREFIX,VIRTUAL_ENV}"
      - "{HUGGINGFACE_HUB_CACHE,TIKTOKEN_*,SSL_CERT_FILE,SSL_CERT_DIR,REQUESTS_CA_BUNDLE,CONTAINERS_*}"

  - source: addresses, which hold a credential only as a URL does
    values: text
    names: ["{http,https,all,no}_proxy", "{HTTP,HTTPS,ALL,NO}_PROXY", "{HF_ENDPOINT,DOCKER_HOST}"]
