"""One file a framework. Each has ``train(workload, pause)``, which trains for ever and calls ``pause(steps)``."""
