"""The classes in which Java keeps the keys of parameters."""


class DefaultParamInitializer:
    """The keys of dense, output and convolutional layers."""

    WEIGHT_KEY, BIAS_KEY, GAIN_KEY = "W", "b", "g"


class PretrainParamInitializer(DefaultParamInitializer):
    """The keys of RBMs and autoencoders."""

    VISIBLE_BIAS_KEY = "vb"


class LSTMParamInitializer:
    """The keys of LSTMs."""

    INPUT_WEIGHT_KEY, RECURRENT_WEIGHT_KEY, BIAS_KEY = "W", "RW", "b"


class SimpleRnnParamInitializer(DefaultParamInitializer):
    """The keys of a `SimpleRnn`."""

    RECURRENT_WEIGHT_KEY = "RW"


class GravesBidirectionalLSTMParamInitializer:
    """The keys of a `GravesBidirectionalLSTM`."""

    INPUT_WEIGHT_KEY_FORWARDS, RECURRENT_WEIGHT_KEY_FORWARDS, BIAS_KEY_FORWARDS = "WF", "RWF", "bF"
    INPUT_WEIGHT_KEY_BACKWARDS, RECURRENT_WEIGHT_KEY_BACKWARDS, BIAS_KEY_BACKWARDS = "WB", "RWB", "bB"


class BatchNormalizationParamInitializer:
    """The keys of a `BatchNormalization`."""

    GAMMA, BETA, GLOBAL_MEAN, GLOBAL_VAR, GLOBAL_LOG_STD = "gamma", "beta", "mean", "var", "log10stdev"


ConvolutionParamInitializer = DefaultParamInitializer
GravesLSTMParamInitializer = LSTMParamInitializer
