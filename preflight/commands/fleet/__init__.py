"""Runs recipes on many servers, through Ansible."""
