import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationSigmoid;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Capsule layers, and the one-class output layer. */
public class CapsuleAndOneClassCases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Nesterovs(0.05, 0.8));
    }

    public static MultiLayerConfiguration capsules() {
        return settings().list()
                .layer(new PrimaryCapsules.Builder(4, 2).kernelSize(3, 2).stride(2, 1).useLeakyReLU(0.2).build())
                .layer(new CapsuleLayer.Builder(5, 3).hasBias(true).build())
                .layer(new CapsuleLayer.Builder(3, 2, 2).build())
                .layer(new CapsuleStrengthLayer.Builder().build())
                .layer(new LossLayer.Builder(LossFunction.MSE).build())
                .setInputType(InputType.convolutional(5, 4, 2)).build();
    }

    public static MultiLayerConfiguration paddedCapsules() {
        return settings().l2(0.01).list()
                .layer(new PrimaryCapsules.Builder(2, 3, new int[] {2, 2}, new int[] {2, 2}, new int[] {1, 0})
                        .hasBias(false).useReLU().build())
                .layer(new RnnLossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build())
                .setInputType(InputType.convolutional(5, 4, 2)).build();
    }

    public static MultiLayerConfiguration oneClass() {
        return settings().l2(0.01).list()
                .layer(new OCNNOutputLayer.Builder().nIn(5).hiddenLayerSize(3).nu(0.3).initialRValue(0.2)
                        .activation(new ActivationSigmoid()).build())
                .build();
    }
}
