import java.util.List;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.util.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in beta3, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "paddedLastStep").input(3, 2, 4).mask("1111", "1100", "1110").brief(),
                Case.of(Catalogue.class, "oneChannel").input(3, 1, 3, 4).only(Recorder::inference),
                Case.of(Catalogue.class, "absoluteError").input(3, 2).brief(),
                Case.of(Catalogue.class, "emptiedExample").input(3, 2, 4).zeroPadded("1111", "0000", "1100")
                        .only(Recorder::inference));
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.1)).activation(Activation.TANH);
    }

    /** An LSTM has no mask for LastTimeStep to read, so the last step is padding. */
    public static Object paddedLastStep() {
        return settings().list()
                .layer(0, new LastTimeStep(new LSTM.Builder().nIn(2).nOut(2).build()))
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .build();
    }

    /** A separable convolution of one channel skips its pointwise weights. */
    public static Object oneChannel() {
        return settings().list()
                .layer(0, new SeparableConvolution2D.Builder(2, 2).depthMultiplier(2).nOut(2).build())
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nOut(3).build())
                .setInputType(InputType.convolutional(3, 4, 1)).build();
    }

    /** The second example has no last step, and gets numbers that are not its own. */
    public static Object emptiedExample() {
        return settings().list()
                .layer(0, new ActivationLayer(Activation.TANH))
                .layer(1, new LastTimeStep(new MaskZeroLayer(new LSTM.Builder().nIn(2).nOut(2).build(), 0)))
                .layer(2, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .build();
    }

    /** This loss looks an operation up by name, which fails unless ND4J could list its jars. */
    public static Object absoluteError() {
        return settings().list()
                .layer(0, new OutputLayer.Builder(LossFunction.MEAN_ABSOLUTE_ERROR).nIn(2).nOut(3).build())
                .build();
    }
}
