import java.util.List;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** What random networks found in alpha, each made small. */
final class Catalogue {
    static List<Case> cases() {
        return List.of(
                Case.of(Catalogue.class, "frozenState").input(3, 2).brief(),
                Case.of(Catalogue.class, "unclippedBidirectional").input(3, 2, 4).brief());
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.1)).activation(Activation.TANH);
    }

    /** A frozen layer has updater state. */
    public static Object frozenState() {
        return settings().updater(new Adam(0.1, 0.8, 0.9, 0.01)).list()
                .layer(0, new FrozenLayer(new DenseLayer.Builder().nIn(2).nOut(2).build()))
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(2).nOut(3).build())
                .build();
    }

    /** Gradient normalisation skips a Bidirectional. */
    public static Object unclippedBidirectional() {
        return settings().gradientNormalization(GradientNormalization.RenormalizeL2PerLayer).list()
                .layer(0, new Bidirectional(new SimpleRnn.Builder().nIn(2).nOut(2).build()))
                .layer(1, new RnnOutputLayer.Builder(LossFunction.MSE).nIn(4).nOut(3).build())
                .build();
    }
}
