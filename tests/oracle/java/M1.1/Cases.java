import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.AdaBelief;
import org.nd4j.linalg.learning.config.Sgd;

/** Layers whose layout is peculiar to 1.0.0-M1.1, and an updater that runs there but fails in M2.1. */
public class Cases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.02)).activation(Activation.TANH);
    }

    public static MultiLayerConfiguration convolution1D() {
        return settings().list()
                .layer(new Convolution1DLayer.Builder(3).nOut(6).build())
                .layer(new RnnOutputLayer.Builder().nOut(4).build())
                .setInputType(InputType.recurrent(2, 7))
                .build();
    }

    public static MultiLayerConfiguration locallyConnected() {
        return settings().list()
                .layer(new LocallyConnected2D.Builder().kernelSize(3, 2).stride(1, 2).nOut(4)
                        .convolutionMode(ConvolutionMode.Truncate).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration adaBelief() {
        return settings().updater(new AdaBelief(0.02, 0.8, 0.9, 0.01)).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(4).build())
                .layer(new OutputLayer.Builder().nOut(2).build())
                .build();
    }
}
