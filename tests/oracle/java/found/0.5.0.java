import java.util.List;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in 0.5.0, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "firstFormulas").input(3, 2).brief());
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).iterations(1).learningRate(0.05).activation("tanh")
                .optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT);
    }

    /** Adam, AdaDelta and MSE have formulas of their own. */
    public static Object firstFormulas() {
        return settings().updater(Updater.ADAM).list()
                .layer(0, new DenseLayer.Builder().nIn(2).nOut(2).updater(Updater.ADADELTA).rho(0.9).build())
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .pretrain(false).backprop(true).build();
    }
}
