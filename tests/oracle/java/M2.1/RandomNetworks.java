import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Random;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.LastTimeStep;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.*;

/** Records seeded random networks: a family of layers, with random activations, updaters, penalties and masks. */
public final class RandomNetworks {
    /** All but RRELU, which is random, and CUBE and SOFTMAX, which do not suit every hidden layer. */
    private static final Activation[] ACTIVATIONS = Arrays.stream(Activation.values())
            .filter(a -> a != Activation.RRELU && a != Activation.CUBE && a != Activation.SOFTMAX)
            .toArray(Activation[]::new);
    /** Large enough that an adaptive updater does not magnify the rounding of a gradient near zero. */
    private static final double EPSILON = 1e-2;

    private final Random random;
    private final int examples;
    private int[] inputShape;
    private String[] mask;
    private Case.LabelMask labelMask = Case.LabelMask.NONE;

    private RandomNetworks(long seed) {
        // Neighbouring seeds give java.util.Random nearly the same first draw.
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        examples = between(3, 6);
    }

    public static void main(String[] arguments) throws Exception {
        long first = Long.parseLong(arguments[0]);
        Path target = Files.createDirectories(Paths.get(arguments[2]));
        for (long seed = first; seed < first + Long.parseLong(arguments[1]); seed++) {
            Case subject = subject(seed);
            Recorder.record(subject).write(target, subject.name);
        }
    }

    private static Case subject(long seed) {
        RandomNetworks drawn = new RandomNetworks(seed);
        drawn.configuration();
        Case subject = new Case("random" + seed, () -> new RandomNetworks(seed).configuration()).input(drawn.inputShape);
        return drawn.mask == null ? subject.labelMask(drawn.labelMask) : subject.mask(drawn.mask);
    }

    private Object configuration() {
        NeuralNetConfiguration.Builder settings = settings();
        switch (random.nextInt(4)) {
            case 0:
                return vectors(settings.list());
            case 1:
                return images(settings.list());
            case 2:
                return sequences(settings.list());
            default:
                return branches(settings.graphBuilder());
        }
    }

    private NeuralNetConfiguration.Builder settings() {
        NeuralNetConfiguration.Builder settings = new NeuralNetConfiguration.Builder().seed(random.nextInt(1000));
        settings.updater(updater());
        if (chance(0.2)) {
            settings.biasUpdater(updater());
        }
        if (chance(0.2)) {
            settings.l1(0.01);
        }
        if (chance(0.3)) {
            settings.l2(0.05).l2Bias(pick(0.0, 0.02));
        } else if (chance(0.3)) {
            settings.weightDecay(0.02, chance(0.5));
        }
        if (chance(0.3)) {
            settings.gradientNormalizationThreshold(0.3).gradientNormalization(pick(GradientNormalization.ClipL2PerLayer,
                    GradientNormalization.ClipL2PerParamType, GradientNormalization.ClipElementWiseAbsoluteValue));
        }
        return settings;
    }

    private IUpdater updater() {
        ISchedule schedule = pick(
                new ExponentialSchedule(ScheduleType.ITERATION, 0.02, 0.8),
                new StepSchedule(ScheduleType.ITERATION, 0.02, 0.5, 2),
                new InverseSchedule(ScheduleType.ITERATION, 0.02, 0.3, 1.5));
        IUpdater updater = pick(new Sgd(0.02), new Nesterovs(0.01, 0.8), new AdaGrad(0.02, EPSILON),
                new RmsProp(0.005, 0.9, EPSILON), new AdaDelta(0.9, 1e-5), new Adam(0.01, 0.8, 0.95, EPSILON),
                new Nadam(0.005, 0.8, 0.95, EPSILON), new AMSGrad(0.01, 0.8, 0.7, EPSILON));
        // DL4J loses AdaGrad's schedule when it copies the updater, and then trains to NaN.
        if (chance(0.25) && updater.hasLearningRate() && !(updater instanceof AdaGrad)) {
            updater.setLrAndSchedule(Double.NaN, schedule);
        }
        return updater;
    }

    private MultiLayerConfiguration vectors(ListBuilder list) {
        inputShape = new int[] {examples, between(2, 7)};
        for (int i = between(1, 3); i > 0; i--) {
            list.layer(dense(between(3, 7)));
            if (chance(0.25)) {
                list.layer(batchNorm());
            }
        }
        labelMask = pick(Case.LabelMask.NONE, Case.LabelMask.EXAMPLES);
        return list.layer(output(new OutputLayer.Builder())).setInputType(InputType.feedForward(inputShape[1])).build();
    }

    private MultiLayerConfiguration images(ListBuilder list) {
        inputShape = new int[] {examples, between(1, 3), between(7, 10), between(7, 10)};
        int[] kernel = {between(1, 3), between(1, 3)};
        int[] stride = {between(1, 2), between(1, 2)};
        ConvolutionMode mode = pick(ConvolutionMode.Same, ConvolutionMode.Truncate);
        int[] padding = mode == ConvolutionMode.Same ? new int[2] : new int[] {between(0, 1), between(0, 1)};
        if (chance(0.7)) {
            list.layer(new ConvolutionLayer.Builder(kernel, stride, padding).dilation(between(1, 2), between(1, 2))
                    .convolutionMode(mode).hasBias(chance(0.8)).nOut(between(2, 4)).activation(pick(ACTIVATIONS)).build());
        } else {
            // With a bias, DL4J penalises it in place of the last weights.
            list.layer(new SeparableConvolution2D.Builder(kernel, stride, padding).depthMultiplier(between(1, 2))
                    .hasBias(false).convolutionMode(mode).nOut(between(2, 4)).activation(pick(ACTIVATIONS)).build());
        }
        if (chance(0.3)) {
            list.layer(batchNorm());
        }
        if (chance(0.7)) {
            list.layer(new SubsamplingLayer.Builder(pick(PoolingType.MAX, PoolingType.AVG))
                    .kernelSize(between(1, 2), between(1, 2)).stride(between(1, 2), between(1, 2))
                    .convolutionMode(pick(ConvolutionMode.Same, ConvolutionMode.Truncate)).build());
        }
        list.layer(chance(0.4) ? new GlobalPoolingLayer.Builder(PoolingType.AVG).build() : dense(between(3, 5)));
        return list.layer(output(new OutputLayer.Builder()))
                .setInputType(InputType.convolutional(inputShape[2], inputShape[3], inputShape[1])).build();
    }

    private MultiLayerConfiguration sequences(ListBuilder list) {
        int steps = between(3, 8);
        inputShape = new int[] {examples, between(2, 5), steps};
        if (chance(0.6)) {
            mask = new String[examples];
            for (int i = 0; i < examples; i++) {
                int length = between(1, steps);
                mask[i] = "1".repeat(length) + "0".repeat(steps - length);
            }
        }
        if (chance(0.3)) {
            list.layer(new Convolution1DLayer.Builder(between(2, 3)).nOut(between(2, 5)).activation(pick(ACTIVATIONS))
                    .convolutionMode(pick(ConvolutionMode.Same, ConvolutionMode.Causal)).build());
        }
        for (int i = between(0, 1); i > 0; i--) {
            // Reversed, trailing padding leads, and DL4J's gradient leaks into leading padding.
            list.layer(mask == null ? new Bidirectional(pick(Bidirectional.Mode.values()), recurrent()) : recurrent());
        }
        if (chance(0.5)) {
            list.layer(recurrent()).layer(output(new RnnOutputLayer.Builder()));
        } else if (chance(0.5)) {
            list.layer(new LastTimeStep(recurrent())).layer(output(new OutputLayer.Builder()));
        } else {
            list.layer(recurrent())
                    .layer(new GlobalPoolingLayer.Builder(pick(PoolingType.MAX, PoolingType.AVG, PoolingType.SUM)).build())
                    .layer(output(new OutputLayer.Builder()));
        }
        return list.setInputType(InputType.recurrent(inputShape[1], steps)).build();
    }

    private ComputationGraphConfiguration branches(GraphBuilder graph) {
        inputShape = new int[] {examples, between(2, 7)};
        int width = between(3, 5);
        graph.addInputs("in").addLayer("node0", dense(width), "in").addLayer("node1", dense(width), "in");
        int last = between(2, 4);
        for (int i = 2; i <= last; i++) {
            GraphVertex join = pick(new MergeVertex(), new ElementWiseVertex(pick(ElementWiseVertex.Op.Add,
                    ElementWiseVertex.Op.Subtract, ElementWiseVertex.Op.Product, ElementWiseVertex.Op.Average)));
            graph.addVertex("join" + i, join, "node" + (i - 1), "node" + random.nextInt(i - 1))
                    .addLayer("node" + i, dense(width), "join" + i);
        }
        labelMask = pick(Case.LabelMask.NONE, Case.LabelMask.EXAMPLES);
        return graph.addLayer("main", output(new OutputLayer.Builder()), "node" + last)
                .addLayer("side", output(new OutputLayer.Builder()), "node" + random.nextInt(last))
                .setOutputs("main", "side").setInputTypes(InputType.feedForward(inputShape[1])).build();
    }

    private Layer dense(int width) {
        return new DenseLayer.Builder().nOut(width).activation(pick(ACTIVATIONS)).hasBias(chance(0.8)).build();
    }

    private Layer batchNorm() {
        return new BatchNormalization.Builder().useLogStd(chance(0.5)).eps(EPSILON).build();
    }

    private Layer recurrent() {
        BaseRecurrentLayer.Builder<?> layer = pick(new LSTM.Builder(), new GravesLSTM.Builder(), new SimpleRnn.Builder());
        layer.nOut(between(2, 5));
        layer.activation(pick(Activation.TANH, Activation.SOFTSIGN, Activation.SIGMOID, Activation.ELU));
        return layer.build();
    }

    private Layer output(BaseOutputLayer.Builder<?> layer) {
        LossFunction loss = pick(LossFunction.MCXENT, LossFunction.NEGATIVELOGLIKELIHOOD, LossFunction.XENT,
                LossFunction.MSE, LossFunction.L2, LossFunction.MEAN_ABSOLUTE_ERROR, LossFunction.SQUARED_HINGE);
        if (loss == LossFunction.MCXENT || loss == LossFunction.NEGATIVELOGLIKELIHOOD) {
            layer.activation(Activation.SOFTMAX);
        } else {
            layer.activation(loss == LossFunction.XENT ? Activation.SIGMOID : pick(Activation.IDENTITY, Activation.TANH));
        }
        layer.lossFunction(loss);
        layer.nOut(between(2, 5));
        return layer.build();
    }

    private int between(int lowest, int highest) {
        return lowest + random.nextInt(highest - lowest + 1);
    }

    private boolean chance(double probability) {
        return random.nextDouble() < probability;
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
