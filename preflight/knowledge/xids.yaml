# The Xids that a program can cause on a healthy GPU. Every other one counts as a fault of the machine.
# Source: the Xids that NVIDIA's Kubernetes device plugin ignores, in
# https://github.com/NVIDIA/k8s-device-plugin/blob/010646cebd03b2eec99deb586afa56056379136d/internal/rm/health.go
programs: [13, 31, 43, 45, 68, 109]
