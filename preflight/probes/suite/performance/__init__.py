"""Speed, alone and under load, and what a long load leaves behind."""
