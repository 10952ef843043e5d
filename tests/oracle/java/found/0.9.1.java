import java.util.List;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in 0.9.1, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "frozenBlock").input(3, 2).brief());
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).iterations(1).learningRate(0.05).activation("tanh")
                .optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT);
    }

    /** A frozen layer's state is a block of its own, and Adam ignores the biases' rate. */
    public static Object frozenBlock() {
        return settings().updater(Updater.ADAM).epsilon(0.01).list()
                .layer(0, new FrozenLayer(new DenseLayer.Builder().nIn(2).nOut(2).build()))
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).biasLearningRate(0.2).build())
                .build();
    }
}
