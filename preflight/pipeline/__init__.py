"""What runs share: the report builder, batches, interrupts, replicas and the stages."""
