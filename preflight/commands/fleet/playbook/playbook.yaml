# `preflight fleet` runs this. It has no variables: names and paths reach the hosts as JSON, never through a template.
- name: Preflight
  hosts: all
  gather_facts: false
  become: false
  strategy: linear
  any_errors_fatal: false
  tasks:
    - name: Install the harness, run the recipes and bring the results back
      preflight_run: {}
      timeout: 0  # whatever ansible.cfg says, since a soak lasts hours
