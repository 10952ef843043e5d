import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.constraint.MinMaxNormConstraint;
import org.deeplearning4j.nn.conf.constraint.NonNegativeConstraint;
import org.deeplearning4j.nn.conf.constraint.UnitNormConstraint;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.dropout.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.ElementWiseMultiplicationLayer;
import org.deeplearning4j.nn.conf.layers.misc.RepeatVector;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.conf.weightnoise.DropConnect;
import org.deeplearning4j.nn.conf.weightnoise.WeightNoise;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.learning.regularization.L1Regularization;
import org.nd4j.linalg.learning.regularization.L2Regularization;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.schedule.*;

/** Updaters, schedules, penalties, gradient normalisation, constraints, noise and initialisation. */
public class TrainingCases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.1)).activation(Activation.TANH);
    }

    /** The layers in turn, with 3 and 4 units alternately, then an output layer. */
    private static MultiLayerConfiguration stack(NeuralNetConfiguration.Builder settings, DenseLayer.Builder... layers) {
        ListBuilder list = settings.list();
        for (int i = 0; i < layers.length; i++) {
            list.layer(layers[i].nOut(3 + i % 2).build());
        }
        return list.layer(new OutputLayer.Builder().nOut(2).build()).setInputType(InputType.feedForward(5)).build();
    }

    private static DenseLayer.Builder dense() {
        return new DenseLayer.Builder();
    }

    /** Each epsilon is large, so that its place in the formula shows. */
    public static MultiLayerConfiguration updaters() {
        return stack(settings(),
                dense().updater(new Nesterovs(0.05, 0.7)),
                dense().updater(new AdaGrad(0.05, 0.01)),
                dense().updater(new RmsProp(0.02, 0.8, 0.01)),
                dense().updater(new AdaDelta(0.8, 0.001)),
                dense().updater(new NoOp()));
    }

    public static MultiLayerConfiguration adamFamily() {
        return stack(settings(),
                dense().updater(new Adam(0.02, 0.8, 0.9, 0.01)),
                dense().updater(new AdaMax(0.02, 0.8, 0.9, 0.01)),
                dense().updater(new Nadam(0.02, 0.8, 0.9, 0.01)),
                dense().updater(new AMSGrad(0.02, 0.8, 0.5, 0.01)));
    }

    public static MultiLayerConfiguration adaBelief() {
        return stack(settings(), dense().updater(new AdaBelief(0.02, 0.8, 0.9, 0.01)));
    }

    /** Runs of equal settings share a block of the updater's state; these start and end in every way. */
    public static MultiLayerConfiguration updaterBlocks() {
        return settings().updater(new Adam(0.01)).list()
                .layer(dense().nOut(3).build())
                .layer(dense().nOut(4).biasUpdater(new Adam(0.03)).build())
                .layer(dense().nOut(2).build())
                .layer(new BatchNormalization.Builder().build())
                .layer(dense().nOut(4).biasUpdater(new Nesterovs(0.1, 0.5)).build())
                .layer(dense().nOut(3).l2(0.1).build())
                .layer(new OutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.feedForward(5))
                .build();
    }

    public static MultiLayerConfiguration schedules() {
        ScheduleType step = ScheduleType.ITERATION;
        ISchedule listed = new MapSchedule.Builder(step).add(0, 0.2).add(2, 0.05).add(3, 0.1).build();
        return stack(settings(),
                dense().updater(new Sgd(new ExponentialSchedule(step, 0.2, 0.7))),
                dense().updater(new Adam(new InverseSchedule(step, 0.03, 0.5, 2))),
                dense().updater(new Sgd(new StepSchedule(step, 0.2, 0.5, 2))),
                dense().updater(new Sgd(new SigmoidSchedule(step, 0.2, 0.8, 2))),
                dense().updater(new Sgd(new PolySchedule(step, 0.1, 2, 4))),
                dense().updater(new Nesterovs(listed, new ExponentialSchedule(step, 0.9, 0.8))));
    }

    public static MultiLayerConfiguration cycleSchedule() {
        return stack(settings(),
                dense().updater(new Sgd(new CycleSchedule(ScheduleType.ITERATION, 0.05, 0.3, 5, 1, 0.5))),
                dense().updater(new Sgd(new FixedSchedule(0.2))));
    }

    public static MultiLayerConfiguration rampSchedule() {
        return stack(settings(), dense().updater(new Sgd(new RampSchedule(new FixedSchedule(0.2), 3))));
    }

    public static MultiLayerConfiguration epochSchedule() {
        return stack(settings().updater(new Sgd(new ExponentialSchedule(ScheduleType.EPOCH, 0.2, 0.5))), dense());
    }

    public static MultiLayerConfiguration penalties() {
        return settings().updater(new Nesterovs(0.05, 0.8)).list()
                .layer(dense().nIn(5).nOut(3).l1(0.02).l2(0.1).build())
                .layer(dense().nOut(4).l1Bias(0.05).l2Bias(0.2).build())
                .layer(dense().nOut(3).weightDecay(0.2).build())
                .layer(dense().nOut(4).weightDecay(0.03, false).weightDecayBias(0.3).build())
                .layer(new OutputLayer.Builder().nOut(2).build())
                .build();
    }

    public static MultiLayerConfiguration scheduledPenalties() {
        List<Regularization> penalties = new ArrayList<>();
        penalties.add(new L1Regularization(new ExponentialSchedule(ScheduleType.ITERATION, 0.05, 0.5)));
        penalties.add(new L2Regularization(new StepSchedule(ScheduleType.ITERATION, 0.2, 0.5, 2)));
        return stack(settings().regularization(penalties), dense());
    }

    /** Which arrays of each kind of layer a global penalty reaches. */
    public static MultiLayerConfiguration penalisedArrays() {
        return settings().l2(0.1).l1Bias(0.05).biasUpdater(new Sgd(0.03)).list()
                .layer(new SeparableConvolution2D.Builder(2, 3).nOut(3).build())
                .layer(new BatchNormalization.Builder().build())
                .layer(new PReLULayer.Builder().inputShape(3, 3, 2).sharedAxes(2, 3).build())
                .layer(dense().nOut(4).hasLayerNorm(true).build())
                .layer(new RepeatVector.Builder(2).build())
                .layer(new Bidirectional(new SimpleRnn.Builder().nOut(2).build()))
                .layer(new GravesLSTM.Builder().nOut(3).build())
                .layer(new RnnOutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 4, 2))
                .build();
    }

    public static MultiLayerConfiguration gradientNormalisation() {
        return stack(settings().gradientNormalizationThreshold(0.05).l2(0.05),
                dense().gradientNormalization(GradientNormalization.RenormalizeL2PerLayer),
                dense().gradientNormalization(GradientNormalization.RenormalizeL2PerParamType),
                dense().gradientNormalization(GradientNormalization.ClipElementWiseAbsoluteValue),
                dense().gradientNormalization(GradientNormalization.ClipL2PerLayer),
                dense().gradientNormalization(GradientNormalization.ClipL2PerParamType));
    }

    public static MultiLayerConfiguration normalisedBatchNorm() {
        return settings().gradientNormalization(GradientNormalization.ClipL2PerLayer)
                .gradientNormalizationThreshold(0.05).list()
                .layer(dense().nOut(3).build())
                .layer(new BatchNormalization.Builder().build())
                .layer(dense().nOut(4).build())
                .layer(new BatchNormalization.Builder().useLogStd(false)
                        .gradientNormalization(GradientNormalization.ClipElementWiseAbsoluteValue).build())
                .layer(new OutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.feedForward(5))
                .build();
    }

    public static MultiLayerConfiguration lockedBatchNorm() {
        return settings().list()
                .layer(dense().nOut(3).build())
                .layer(new BatchNormalization.Builder().lockGammaBeta(true).gamma(1.5).beta(0.25).build())
                .layer(new BatchNormalization.Builder().lockGammaBeta(true).gamma(1.5).build())
                .layer(new OutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.feedForward(5))
                .build();
    }

    public static MultiLayerConfiguration constraints() {
        return stack(settings(),
                dense().constrainWeights(new MaxNormConstraint(0.8, 0)),
                dense().constrainWeights(new MinMaxNormConstraint(0.7, 0.9, 1)),
                dense().constrainAllParameters(new MinMaxNormConstraint(0.7, 0.9, 0.6, 0)),
                dense().constrainWeights(new UnitNormConstraint(0)).constrainBias(new NonNegativeConstraint()));
    }

    public static MultiLayerConfiguration convolutionConstraints() {
        return settings().constrainWeights(new MaxNormConstraint(0.9, 1)).list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(3)
                        .constrainWeights(new MaxNormConstraint(0.7, 1, 2, 3)).build())
                .layer(new ConvolutionLayer.Builder(2, 1).nOut(2).constrainWeights(new UnitNormConstraint(0, 2)).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 4, 2))
                .build();
    }

    public static MultiLayerConfiguration summedBatch() {
        return stack(settings().updater(new Sgd(0.02)).miniBatch(false).l2(0.1), dense());
    }

    public static MultiLayerConfiguration maximised() {
        return stack(settings().minimize(false), dense());
    }

    public static MultiLayerConfiguration doublePrecision() {
        return stack(settings().dataType(DataType.DOUBLE).updater(new Adam(0.01)).l1(0.01), dense(), dense());
    }

    public static MultiLayerConfiguration noise() {
        ISchedule keeping = new ExponentialSchedule(ScheduleType.ITERATION, 0.9, 0.99);
        return stack(settings(),
                dense().dropOut(0.7).weightNoise(new DropConnect(0.6)),
                dense().dropOut(new Dropout(keeping)).weightNoise(new DropConnect(keeping)),
                dense().dropOut(new AlphaDropout(0.8)).weightNoise(new WeightNoise(new NormalDistribution(0, 0.1))),
                dense().dropOut(new GaussianDropout(0.2))
                        .weightNoise(new WeightNoise(new UniformDistribution(0.9, 1.1), false, false)),
                dense().dropOut(new GaussianNoise(0.3)));
    }

    public static MultiLayerConfiguration dropoutLayers() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(3).build())
                .layer(new DropoutLayer.Builder(new SpatialDropout(0.7)).build())
                .layer(dense().nOut(4).build())
                .layer(new DropoutLayer.Builder(0.6).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 4, 2))
                .build();
    }

    public static ComputationGraphConfiguration weightInitialisations() {
        GraphBuilder graph = settings().graphBuilder().addInputs("in");
        for (WeightInit scheme : WeightInit.values()) {
            if (scheme != WeightInit.DISTRIBUTION) {
                int outputs = scheme == WeightInit.IDENTITY ? 150 : 60;
                graph.addLayer(scheme.name(), dense().nIn(150).nOut(outputs).weightInit(scheme).build(), "in");
            }
        }
        return graph.allowDisconnected(true).setOutputs("XAVIER").build();
    }

    /** OrthogonalDistribution is among the cases of beta3: here, drawing from it does not finish. */
    public static ComputationGraphConfiguration distributions() {
        Distribution[] distributions = {
            new NormalDistribution(0.5, 2), new GaussianDistribution(-1, 0.5), new UniformDistribution(-1, 3),
            new TruncatedNormalDistribution(1, 0.5), new LogNormalDistribution(0.2, 0.4),
            new BinomialDistribution(5, 0.3), new ConstantDistribution(0.25),
        };
        GraphBuilder graph = settings().graphBuilder().addInputs("in");
        for (int i = 0; i < distributions.length; i++) {
            graph.addLayer("dense" + i, dense().nIn(150).nOut(60).weightInit(distributions[i]).build(), "in");
        }
        return graph.allowDisconnected(true).setOutputs("dense0").build();
    }

    /** The fan-in and fan-out that each kind of layer gives to XAVIER. The graph is never run. */
    public static ComputationGraphConfiguration layerInitialisations() {
        Layer[] layers = {
            new ConvolutionLayer.Builder(3, 5).stride(2, 3).nIn(20).nOut(50).build(),
            new Convolution1DLayer.Builder(5).stride(2).nIn(20).nOut(50).build(),
            new Convolution3D.Builder(2, 3, 4).stride(1, 2, 2).nIn(10).nOut(30).build(),
            new Deconvolution2D.Builder(3, 5).stride(2, 3).nIn(20).nOut(50).build(),
            new DepthwiseConvolution2D.Builder(3, 5).depthMultiplier(4).nIn(80).nOut(320).build(),
            new SeparableConvolution2D.Builder(3, 5).depthMultiplier(4).nIn(60).nOut(30).build(),
            new LSTM.Builder().nIn(90).nOut(30).build(),
            new GravesLSTM.Builder().nIn(90).nOut(30).weightInitRecurrent(WeightInit.UNIFORM).forgetGateBiasInit(3).build(),
            new SimpleRnn.Builder().nIn(150).nOut(60).biasInit(0.5).build(),
            new EmbeddingLayer.Builder().nIn(150).nOut(60).build(),
            new EmbeddingSequenceLayer.Builder().nIn(150).nOut(60).build(),
            new SelfAttentionLayer.Builder().nIn(150).nOut(60).nHeads(4).headSize(20).projectInput(true).build(),
            new BatchNormalization.Builder().nIn(4).nOut(4).build(),
            new PReLULayer.Builder().inputShape(4).build(),
            new ElementWiseMultiplicationLayer.Builder().nIn(2000).nOut(2000).build(),
        };
        GraphBuilder graph = settings().graphBuilder().addInputs("in");
        for (int i = 0; i < layers.length; i++) {
            graph.addLayer("layer" + i, layers[i], "in");
        }
        return graph.allowDisconnected(true).setOutputs("layer0").build();
    }
}
