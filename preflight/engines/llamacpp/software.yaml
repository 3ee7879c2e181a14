# llama.cpp's files, read off build b7700. knowledge/software.py explains the keys.
program:
  files: 'llama-server|lib(?:llama|ggml|mtmd)[\w.-]*\.so[\d.]*'
  executable_prefix: llama-
  backend_prefix: libggml
  backend: 'libggml-(?!base)([a-z]+)(?:-([\w.]+?))?\.so[\d.]*'
  cpu_backends: [cpu, blas, rpc]
  plugins: libggml-*.so  # of a build with GGML_BACKEND_DL
  plugin_variable: GGML_BACKEND_PATH
  loader_marker: unknown model architecture
  cpu_cause: a build with GGML_NATIVE=ON, the default, uses every extension of the machine that built it
  portable_options: -DGGML_NATIVE=OFF -DGGML_BACKEND_DL=ON -DGGML_CPU_ALL_VARIANTS=ON
  cuda_option: -DGGML_CUDA=ON
  cross_option: -DGGML_NATIVE=OFF
  cpu_function_prefix: ggml_cpu_has_
  cpu_flags:
    sse3: pni
    ssse3: ssse3
    avx: avx
    avx2: avx2
    avx_vnni: avx_vnni
    f16c: f16c
    fma: fma
    bmi2: bmi2
    avx512: avx512f
    avx512_vbmi: avx512vbmi
    avx512_vnni: avx512_vnni
    avx512_bf16: avx512_bf16
    amx_int8: amx_int8

roles:
  - {match: ['libggml-cuda\.so.*', 'llama-server'], kind: core}
