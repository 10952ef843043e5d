import java.util.List;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in 0.6.0, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "leakySlopes").input(3, 1, 3, 3).brief());
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).iterations(1).learningRate(0.05).activation("tanh")
                .optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT);
    }

    /** A dense layer's value loses the leaky slope, and a convolution's keeps it. AdaGrad does read its epsilon. */
    public static Object leakySlopes() {
        return settings().updater(Updater.ADAGRAD).epsilon(0.1).list()
                .layer(0, new ConvolutionLayer.Builder(2, 2).nIn(1).nOut(2).activation("leakyrelu").build())
                .layer(1, new DenseLayer.Builder().nIn(8).nOut(4).activation("leakyrelu").build())
                .layer(2, new OutputLayer.Builder(LossFunction.MSE).nIn(4).nOut(3).build())
                .inputPreProcessor(1, new CnnToFeedForwardPreProcessor(2, 2, 2))
                .pretrain(false).backprop(true).build();
    }
}
