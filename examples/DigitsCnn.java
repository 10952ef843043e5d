import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** A small convolutional network for 8 x 8 images of handwritten digits. */
public class DigitsCnn {
    private static final int SIDE = 8;
    private static final int CLASSES = 10;
    private static final int[] FILTERS = {32, 64};

    public static MultiLayerConfiguration configuration(long seed) {
        NeuralNetConfiguration.ListBuilder layers = new NeuralNetConfiguration.Builder()
                .seed(seed)
                .updater(new Adam(3e-3))
                .l2(1e-4)
                .weightInit(WeightInit.RELU)
                .activation(Activation.RELU)
                .list();

        for (int i = 0; i < FILTERS.length; i++) {
            layers.layer(new ConvolutionLayer.Builder(3, 3)
                    .name("conv" + (i + 1))
                    .nOut(FILTERS[i])
                    .convolutionMode(ConvolutionMode.Same)
                    .build());
            layers.layer(new SubsamplingLayer.Builder(PoolingType.MAX)
                    .name("pool" + (i + 1))
                    .kernelSize(2, 2)
                    .stride(2, 2)
                    .build());
        }

        return layers
                .layer(new DenseLayer.Builder().name("dense").nOut(128).build())
                .layer(new OutputLayer.Builder(LossFunction.MCXENT)
                        .name("digit")
                        .nOut(CLASSES)
                        .dropOut(0.7)
                        .activation(Activation.SOFTMAX)
                        .build())
                .setInputType(InputType.convolutionalFlat(SIDE, SIDE, 1))
                .build();
    }

    public static void main(String[] args) {
        MultiLayerNetwork network = new MultiLayerNetwork(configuration(7));
        network.init();
        System.out.println(network.summary());
    }
}
