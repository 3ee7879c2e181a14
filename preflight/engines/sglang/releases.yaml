# What is known of SGLang's releases without reading their files. knowledge/releases.py explains the keys.
builds:
  - since: "0.5.19"
    cuda: "13"
    other_builds: use this release's build for CUDA 12, which is SGLang's last
    source: the wheel's requirements, and the release notes of SGLang 0.5.20
  - since: "0.5.20"
    cuda: "13"
    other_builds: go back to SGLang 0.5.19, the last release with builds for CUDA 12
    source: the wheels' requirements, and the release notes of SGLang 0.5.20
