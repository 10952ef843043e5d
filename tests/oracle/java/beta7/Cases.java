import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.constraint.MinMaxNormConstraint;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.AMSGrad;
import org.nd4j.linalg.learning.config.Sgd;

/** Layers whose layout changed after 1.0.0-beta7, and layers that run there but fail in M2.1. */
public class Cases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.02)).activation(Activation.TANH);
    }

    private static MultiLayerConfiguration labelling(Layer... layers) {
        ListBuilder list = settings().list();
        for (Layer layer : layers) {
            list.layer(layer);
        }
        return list.layer(new RnnOutputLayer.Builder().nOut(4).build()).setInputType(InputType.recurrent(2, 7)).build();
    }

    public static MultiLayerConfiguration convolution1D() {
        return labelling(new Convolution1DLayer.Builder(3).nOut(6).build(), new Upsampling1D.Builder(2).build());
    }

    public static MultiLayerConfiguration sequenceBatchNorm() {
        return labelling(new SimpleRnn.Builder().nOut(5).build(), new BatchNormalization.Builder().build());
    }

    public static MultiLayerConfiguration learnedAttention() {
        return labelling(
                new LearnedSelfAttentionLayer.Builder().nOut(6).nHeads(2).nQueries(5).projectInput(true).build());
    }

    public static MultiLayerConfiguration locallyConnected() {
        return settings().list()
                .layer(new LocallyConnected2D.Builder().kernelSize(2, 3).stride(1, 2).nOut(4)
                        .convolutionMode(ConvolutionMode.Truncate).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration channelsLastImages() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).dataFormat(CNN2DFormat.NHWC).nOut(6).build())
                .layer(new LocalResponseNormalization.Builder().dataFormat(CNN2DFormat.NHWC).alpha(0.3).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 7, 2, CNN2DFormat.NHWC))
                .build();
    }

    public static MultiLayerConfiguration biasConstraints() {
        return settings().updater(new AMSGrad(0.02, 0.8, 0.5, 0.01)).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(4)
                        .constrainAllParameters(new MinMaxNormConstraint(0.7, 0.9, 0.6, 1)).build())
                .layer(new OutputLayer.Builder().nOut(2).build())
                .build();
    }
}
