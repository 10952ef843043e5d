import java.util.List;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in 0.4-rc3.9, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "biasesLast").input(3, 2, 4).brief());
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).iterations(1).learningRate(0.05).activation("tanh")
                .optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT);
    }

    /** Both directions' biases are stored last, and RmsProp has no epsilon outside the root. */
    public static Object biasesLast() {
        return settings().updater(Updater.RMSPROP).rmsDecay(0.9).list()
                .layer(0, new GravesBidirectionalLSTM.Builder().nIn(2).nOut(2).build())
                .layer(1, new RnnOutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .pretrain(false).backprop(true).build();
    }
}
