import java.util.List;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in M2.1, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "gappedPeepholes").input(3, 2, 4).mask("1111", "1010", "0101").brief(),
                Case.of(Catalogue.class, "bothLastSteps").input(3, 2, 4).mask("1111", "1100", "1110").brief(),
                Case.of(Catalogue.class, "frozenLastStep").input(3, 2, 4).mask("1111", "1010", "0101").brief(),
                Case.of(Catalogue.class, "oneChannel").input(3, 1, 3, 4).only(Recorder::inference));
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.1)).activation(Activation.TANH);
    }

    /** GravesLSTM's gradient crosses a gap by its cell alone. */
    public static Object gappedPeepholes() {
        return settings().list()
                .layer(0, new LastTimeStep(new GravesLSTM.Builder().nIn(2).nOut(2).build()))
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .build();
    }

    /** Each direction masks its LSTM. DL4J cannot train this, and gives the cell none of the settings. */
    public static Object bothLastSteps() {
        return settings().list()
                .layer(0, new Bidirectional(new LastTimeStep(new LSTM.Builder().nIn(2).nOut(2).biasInit(0)
                        .weightInit(WeightInit.XAVIER).activation(Activation.TANH).updater(new Sgd(0.1)).build())))
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(4).nOut(3).build())
                .build();
    }

    /** A frozen LSTM passes its gradient on through masked steps too. */
    public static Object frozenLastStep() {
        return settings().list()
                .layer(0, new SimpleRnn.Builder().nIn(2).nOut(2).build())
                .layer(1, new FrozenLayerWithBackprop(new LastTimeStep(new LSTM.Builder().nIn(2).nOut(2).build())))
                .layer(2, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .build();
    }

    /** A separable convolution of one channel skips its pointwise weights. */
    public static Object oneChannel() {
        return settings().list()
                .layer(0, new SeparableConvolution2D.Builder(2, 2).depthMultiplier(2).nOut(2).build())
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nOut(3).build())
                .setInputType(InputType.convolutional(3, 4, 1)).build();
    }
}
