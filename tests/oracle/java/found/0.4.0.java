import java.util.List;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in 0.4.0, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "serialisedState").input(3, 2).brief());
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).iterations(1).learningRate(0.05).activation("tanh")
                .optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT);
    }

    /** A graph's updaters are saved as Java objects. MCXENT has softmax's gradient with any activation. */
    public static Object serialisedState() {
        return settings().updater(Updater.NESTEROVS).momentum(0.8).graphBuilder().addInputs("in")
                .addLayer("out", new OutputLayer.Builder(LossFunction.MCXENT).nIn(3).nOut(2).activation("sigmoid")
                        .updater(Updater.ADAM).build(), "hidden")
                .addLayer("hidden", new DenseLayer.Builder().nIn(2).nOut(3).build(), "in")
                .setOutputs("out").pretrain(false).backprop(true).build();
    }
}
