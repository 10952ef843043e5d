import java.util.HashMap;
import java.util.Map;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.distribution.UniformDistribution;
import org.deeplearning4j.nn.conf.graph.ScaleVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.UnitVarianceProcessor;
import org.deeplearning4j.nn.conf.preprocessor.ZeroMeanAndUnitVariancePreProcessor;
import org.deeplearning4j.nn.conf.preprocessor.ZeroMeanPrePreProcessor;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.AdaMax;
import org.nd4j.linalg.learning.config.Nadam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** The flat settings, update pipeline, rate policies and layers of 0.x. */
public class Cases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).learningRate(0.1).activation(Activation.TANH);
    }

    private static DenseLayer.Builder dense(int inputs, int outputs) {
        return new DenseLayer.Builder().nIn(inputs).nOut(outputs);
    }

    private static OutputLayer softmax(int inputs) {
        return new OutputLayer.Builder(LossFunction.MCXENT).nIn(inputs).nOut(2).activation(Activation.SOFTMAX).build();
    }

    private static MultiLayerConfiguration perceptron(NeuralNetConfiguration.Builder settings) {
        return settings.list().layer(0, dense(5, 3).build()).layer(1, softmax(3)).build();
    }

    public static MultiLayerConfiguration updaters() {
        return settings().regularization(true).l1(0.01).l2(0.05).list()
                .layer(0, dense(5, 3).updater(Updater.NESTEROVS).momentum(0.7).biasLearningRate(0.03).build())
                .layer(1, dense(3, 4).updater(Updater.ADAM).adamMeanDecay(0.8).adamVarDecay(0.9).epsilon(0.01).build())
                .layer(2, dense(4, 3).updater(Updater.RMSPROP).rmsDecay(0.8).epsilon(0.01).l2Bias(0.1).build())
                .layer(3, dense(3, 4).updater(Updater.ADAGRAD).epsilon(0.01).build())
                .layer(4, dense(4, 3).updater(Updater.ADADELTA).rho(0.8).epsilon(0.001).build())
                .layer(5, dense(3, 4).updater(new AdaMax(0.02, 0.8, 0.9, 0.01)).build())
                .layer(6, dense(4, 3).updater(new Nadam(0.02, 0.8, 0.9, 0.01)).build())
                .layer(7, softmax(3))
                .build();
    }

    /** Without regularization(true), l2 is meant to do nothing. */
    public static MultiLayerConfiguration iterations() {
        return perceptron(settings().iterations(3).l2(0.1).gradientNormalizationThreshold(0.5)
                .gradientNormalization(GradientNormalization.ClipL2PerLayer));
    }

    public static MultiLayerConfiguration exponentialPolicy() {
        return perceptron(settings().learningRateDecayPolicy(LearningRatePolicy.Exponential).lrPolicyDecayRate(0.8));
    }

    public static MultiLayerConfiguration inversePolicy() {
        return perceptron(settings().updater(Updater.ADAM).learningRateDecayPolicy(LearningRatePolicy.Inverse)
                .lrPolicyDecayRate(0.2).lrPolicyPower(0.75));
    }

    public static MultiLayerConfiguration stepPolicy() {
        return perceptron(settings().biasLearningRate(0.3).learningRateDecayPolicy(LearningRatePolicy.Step)
                .lrPolicyDecayRate(0.5).lrPolicySteps(2));
    }

    public static MultiLayerConfiguration torchStepPolicy() {
        return perceptron(settings().learningRateDecayPolicy(LearningRatePolicy.TorchStep)
                .lrPolicyDecayRate(0.5).lrPolicySteps(4));
    }

    public static MultiLayerConfiguration polyPolicy() {
        return perceptron(settings().iterations(3).learningRateDecayPolicy(LearningRatePolicy.Poly).lrPolicyPower(2));
    }

    public static MultiLayerConfiguration sigmoidPolicy() {
        return perceptron(settings().learningRateDecayPolicy(LearningRatePolicy.Sigmoid)
                .lrPolicyDecayRate(0.9).lrPolicySteps(1));
    }

    public static MultiLayerConfiguration schedulePolicy() {
        Map<Integer, Double> rates = new HashMap<>();
        rates.put(1, 0.05);
        rates.put(3, 0.2);
        Map<Integer, Double> momenta = new HashMap<>();
        momenta.put(2, 0.5);
        return perceptron(settings().updater(Updater.NESTEROVS).momentum(0.9).momentumAfter(momenta)
                .learningRateDecayPolicy(LearningRatePolicy.Schedule).learningRateSchedule(rates));
    }

    public static MultiLayerConfiguration images() {
        return settings().list()
                .layer(0, new ZeroPaddingLayer.Builder(1, 0, 2, 1).build())
                .layer(1, new ConvolutionLayer.Builder(3, 2).stride(1, 2).nOut(4).build())
                .layer(2, new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 3).stride(1, 2).padding(1, 1).build())
                .layer(3, new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 2).stride(2, 2)
                        .convolutionMode(ConvolutionMode.Same).build())
                .layer(4, new LocalResponseNormalization.Builder().n(3).alpha(0.3).build())
                .layer(5, new OutputLayer.Builder().nOut(5).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.convolutionalFlat(6, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration batchNorm() {
        return settings().list()
                .layer(0, dense(5, 3).build())
                .layer(1, new BatchNormalization.Builder().nIn(3).nOut(3).eps(0.01).decay(0.7).build())
                .layer(2, softmax(3))
                .build();
    }

    public static MultiLayerConfiguration pretrainedBoltzmannMachine() {
        return settings().updater(Updater.NESTEROVS).list()
                .layer(0, new RBM.Builder().nIn(5).nOut(3).lossFunction(LossFunction.MSE).build())
                .layer(1, softmax(3))
                .pretrain(true).backprop(true)
                .build();
    }

    public static MultiLayerConfiguration boltzmannMachines() {
        return settings().list()
                .layer(0, new RBM.Builder().nIn(5).nOut(3).lossFunction(LossFunction.MSE).build())
                .layer(1, new RBM.Builder(RBM.HiddenUnit.RECTIFIED, RBM.VisibleUnit.GAUSSIAN).nIn(3).nOut(6).build())
                .layer(2, new AutoEncoder.Builder().nIn(6).nOut(4).corruptionLevel(0).build())
                .layer(3, softmax(4))
                .pretrain(false).backprop(true)
                .build();
    }

    public static MultiLayerConfiguration truncated() {
        return settings().updater(Updater.RMSPROP).learningRate(0.02).list()
                .layer(0, new GravesLSTM.Builder().nIn(2).nOut(5).build())
                .layer(1, new LSTM.Builder().nIn(5).nOut(3).build())
                .layer(2, new RnnOutputLayer.Builder().nIn(3).nOut(4).activation(Activation.SOFTMAX).build())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(3).tBPTTBackwardLength(3)
                .build();
    }

    public static MultiLayerConfiguration shortBackwardPass() {
        return settings().list()
                .layer(0, new GravesLSTM.Builder().nIn(2).nOut(5).build())
                .layer(1, new RnnOutputLayer.Builder().nIn(5).nOut(4).activation(Activation.SOFTMAX).build())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(4).tBPTTBackwardLength(2)
                .build();
    }

    public static MultiLayerConfiguration sequences() {
        return settings().list()
                .layer(0, new Convolution1DLayer.Builder(3).nIn(2).nOut(5).build())
                .layer(1, new GravesBidirectionalLSTM.Builder().nIn(5).nOut(3).build())
                .layer(2, new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .layer(3, softmax(3))
                .build();
    }

    /** No order is stored, and a Java hash set lists the consumers of "fork" as 16, 17, 14, 15. */
    public static ComputationGraphConfiguration hashedOrder() {
        GraphBuilder graph = settings().updater(Updater.ADAM).learningRate(0.02).graphBuilder().addInputs("scale0");
        for (int i = 1; i <= 12; i++) {
            graph.addVertex("scale" + i, new ScaleVertex(1.01), "scale" + (i - 1));
        }
        return graph.addLayer("fork", dense(5, 4).build(), "scale12")
                .addLayer("a", dense(4, 3).build(), "fork")
                .addLayer("b", dense(4, 3).build(), "fork")
                .addLayer("c", dense(4, 3).build(), "fork")
                .addLayer("d", dense(4, 3).build(), "fork")
                .addLayer("out", softmax(12), "a", "b", "c", "d")
                .setOutputs("out")
                .build();
    }

    public static MultiLayerConfiguration batchPreprocessors() {
        return settings().dropOut(0.8).regularization(true).useDropConnect(true).list()
                .layer(0, dense(5, 3).weightInit(WeightInit.DISTRIBUTION).dist(new UniformDistribution(-1, 1)).build())
                .layer(1, dense(3, 4).build())
                .layer(2, softmax(4))
                .inputPreProcessor(0, new ZeroMeanPrePreProcessor())
                .inputPreProcessor(1, new UnitVarianceProcessor())
                .inputPreProcessor(2, new ZeroMeanAndUnitVariancePreProcessor())
                .build();
    }
}
