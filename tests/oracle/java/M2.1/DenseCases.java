import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.ScaleVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.ElementWiseMultiplicationLayer;
import org.deeplearning4j.nn.conf.layers.variational.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.*;

/** Feed-forward layers, activations and losses. */
public class DenseCases {
    public static MultiLayerConfiguration perceptron() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Adam(0.01)).l2(0.01).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(6).activation(Activation.RELU).build())
                .layer(new DenseLayer.Builder().nOut(7).build())
                .layer(new OutputLayer.Builder().nOut(4).build())
                .build();
    }

    public static MultiLayerConfiguration denseVariants() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.05)).activation(Activation.TANH).list()
                .layer(new DenseLayer.Builder().nOut(6).hasBias(false).build())
                .layer(new PReLULayer.Builder().inputShape(6).build())
                .layer(new DenseLayer.Builder().nOut(7).hasLayerNorm(true).gainInit(0.8).build())
                .layer(new ElementWiseMultiplicationLayer.Builder().nIn(7).nOut(7).build())
                .layer(new ActivationLayer.Builder().activation(Activation.SOFTSIGN).build())
                .layer(new DenseLayer.Builder().nOut(4).biasInit(0.3).activation(Activation.IDENTITY).build())
                .layer(new LossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.feedForward(5))
                .build();
    }

    public static MultiLayerConfiguration embedding() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.1)).list()
                .layer(new EmbeddingLayer.Builder().nIn(5).nOut(3).hasBias(true).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder().nIn(3).nOut(4).hasBias(false).build())
                .build();
    }

    public static MultiLayerConfiguration centerLoss() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Nesterovs(0.05, 0.8)).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(6).activation(Activation.TANH).build())
                .layer(new CenterLossOutputLayer.Builder(LossFunction.MCXENT).alpha(0.3).lambda(0.2)
                        .nIn(6).nOut(4).activation(Activation.SOFTMAX).build())
                .build();
    }

    public static MultiLayerConfiguration autoEncoder() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Adam(0.01)).list()
                .layer(new AutoEncoder.Builder().nIn(5).nOut(6).corruptionLevel(0).lossFunction(LossFunction.MSE)
                        .activation(Activation.SIGMOID).build())
                .layer(new OutputLayer.Builder().nIn(6).nOut(4).build())
                .build();
    }

    public static MultiLayerConfiguration variationalAutoencoders() {
        ReconstructionDistribution composite = new CompositeReconstructionDistribution.Builder()
                .addDistribution(1, new BernoulliReconstructionDistribution())
                .addDistribution(2, new GaussianReconstructionDistribution(Activation.IDENTITY))
                .addDistribution(1, new ExponentialReconstructionDistribution(Activation.TANH))
                .build();
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Adam(0.01)).activation(Activation.TANH).list()
                .layer(new VariationalAutoencoder.Builder().nIn(5).nOut(4).encoderLayerSizes(6, 3).decoderLayerSizes(2)
                        .reconstructionDistribution(new GaussianReconstructionDistribution(Activation.TANH)).build())
                .layer(new VariationalAutoencoder.Builder().nIn(4).nOut(3).encoderLayerSizes(5).decoderLayerSizes(2, 6)
                        .pzxActivationFunction(Activation.SOFTSIGN).numSamples(2)
                        .reconstructionDistribution(composite).build())
                .layer(new VariationalAutoencoder.Builder().nIn(3).nOut(2).encoderLayerSizes(4).decoderLayerSizes(5)
                        .lossFunction(Activation.IDENTITY, LossFunction.MSE).build())
                .layer(new OutputLayer.Builder().nIn(2).nOut(4).activation(Activation.SOFTMAX).build())
                .build();
    }

    /** One output for each activation, all fed by the same input. */
    private static ComputationGraphConfiguration outputsFor(IActivation[] activations) {
        GraphBuilder graph = new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.002))
                .graphBuilder().addInputs("in");
        String[] outputs = new String[activations.length];
        for (int i = 0; i < activations.length; i++) {
            outputs[i] = "out" + i;
            // Tripling reaches the flat parts of the clipped activations.
            graph.addLayer("dense" + i, new DenseLayer.Builder().nIn(2).nOut(5).activation(Activation.IDENTITY).build(), "in")
                    .addVertex("scale" + i, new ScaleVertex(3), "dense" + i)
                    .addLayer(outputs[i], new LossLayer.Builder(LossFunction.MSE).activation(activations[i]).build(), "scale" + i);
        }
        return graph.setOutputs(outputs).validateOutputLayerConfig(false).build();
    }

    public static ComputationGraphConfiguration smoothActivations() {
        return outputsFor(new IActivation[] {
            new ActivationIdentity(), new ActivationSigmoid(), new ActivationTanH(), new ActivationSoftmax(),
            new ActivationSoftPlus(), new ActivationSoftSign(), new ActivationSwish(), new ActivationRationalTanh(),
            new ActivationSELU(), new ActivationELU(), new ActivationELU(0.6),
        });
    }

    public static ComputationGraphConfiguration clippedActivations() {
        return outputsFor(new IActivation[] {
            new ActivationReLU(), new ActivationReLU6(), new ActivationLReLU(), new ActivationLReLU(0.3),
            new ActivationHardSigmoid(), new ActivationHardTanH(), new ActivationRectifiedTanh(),
            new ActivationThresholdedReLU(), new ActivationThresholdedReLU(0.4),
        });
    }

    public static ComputationGraphConfiguration reluOptions() {
        return outputsFor(new IActivation[] {
            new ActivationReLU(1.5, null, null), new ActivationReLU(null, 0.7, null),
            new ActivationReLU(null, null, 0.2), new ActivationReLU(2.5, 0.5, 0.1),
        });
    }

    public static ComputationGraphConfiguration geluAndMish() {
        return outputsFor(new IActivation[] {new ActivationGELU(), new ActivationGELU(true), new ActivationMish()});
    }

    public static MultiLayerConfiguration cube() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.005)).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(6).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder(LossFunction.MSE).nOut(4).activation(Activation.CUBE).build())
                .build();
    }

    public static ComputationGraphConfiguration randomRelu() {
        return outputsFor(new IActivation[] {new ActivationRReLU(), new ActivationRReLU(0.1, 0.7)});
    }

    /** One output for each loss, all fed by the same hidden layer. */
    private static ComputationGraphConfiguration outputsFor(ILossFunction[] losses, Activation[] activations) {
        GraphBuilder graph = new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.002))
                .graphBuilder().addInputs("in")
                .addLayer("hidden", new DenseLayer.Builder().nIn(5).nOut(2).activation(Activation.TANH).build(), "in");
        String[] outputs = new String[losses.length];
        for (int i = 0; i < losses.length; i++) {
            outputs[i] = "out" + i;
            graph.addLayer(outputs[i],
                    new OutputLayer.Builder(losses[i]).nIn(2).nOut(3).activation(activations[i]).build(), "hidden");
        }
        return graph.setOutputs(outputs).validateOutputLayerConfig(false).build();
    }

    public static ComputationGraphConfiguration classificationLosses() {
        return outputsFor(
                new ILossFunction[] {
                    new LossMCXENT(), new LossNegativeLogLikelihood(), new LossMCXENT(), new LossSparseMCXENT(),
                    new LossBinaryXENT(), new LossKLD(), new LossHinge(), new LossSquaredHinge(), new LossMultiLabel(),
                },
                new Activation[] {
                    Activation.SOFTMAX, Activation.SOFTMAX, Activation.SIGMOID, Activation.SOFTMAX,
                    Activation.SIGMOID, Activation.SOFTMAX, Activation.IDENTITY, Activation.TANH, Activation.TANH,
                });
    }

    public static ComputationGraphConfiguration regressionLosses() {
        return outputsFor(
                new ILossFunction[] {
                    new LossMSE(), new LossL2(), new LossL1(), new LossMAE(), new LossMAPE(),
                    new LossMSLE(), new LossPoisson(), new LossCosineProximity(), new LossWasserstein(),
                },
                new Activation[] {
                    Activation.IDENTITY, Activation.TANH, Activation.IDENTITY, Activation.TANH, Activation.SIGMOID,
                    Activation.SIGMOID, Activation.SOFTPLUS, Activation.TANH, Activation.IDENTITY,
                });
    }

    public static ComputationGraphConfiguration maskedClassificationLosses() {
        return classificationLosses();
    }

    public static ComputationGraphConfiguration maskedRegressionLosses() {
        return regressionLosses();
    }

    public static ComputationGraphConfiguration weightedLosses() {
        INDArray weights = Nd4j.create(new float[] {0.5f, 2f, 1.25f}, new int[] {1, 3});
        return outputsFor(
                new ILossFunction[] {
                    new LossMCXENT(weights), new LossNegativeLogLikelihood(weights), new LossSparseMCXENT(weights),
                    new LossBinaryXENT(weights), new LossMSE(weights), new LossL2(weights), new LossL1(weights),
                    new LossMAE(weights), new LossMAPE(weights), new LossMSLE(weights),
                },
                new Activation[] {
                    Activation.SOFTMAX, Activation.SOFTMAX, Activation.SOFTMAX,
                    Activation.SIGMOID, Activation.IDENTITY, Activation.TANH, Activation.IDENTITY,
                    Activation.TANH, Activation.SIGMOID, Activation.SIGMOID,
                });
    }

    public static ComputationGraphConfiguration elementMaskedLosses() {
        return outputsFor(
                new ILossFunction[] {new LossBinaryXENT(), new LossMSE(), new LossL1(), new LossHinge(), new LossMCXENT()},
                new Activation[] {
                    Activation.SIGMOID, Activation.TANH, Activation.IDENTITY, Activation.IDENTITY, Activation.SIGMOID,
                });
    }

    public static ComputationGraphConfiguration fractionallyMaskedLosses() {
        return outputsFor(
                new ILossFunction[] {new LossMCXENT(), new LossMSE()},
                new Activation[] {Activation.SOFTMAX, Activation.TANH});
    }

    /** Clips so wide that they act on ordinary values. */
    public static ComputationGraphConfiguration clippedLosses() {
        return outputsFor(
                new ILossFunction[] {new LossMCXENT(0.3, null), new LossBinaryXENT(0.4)},
                new Activation[] {Activation.SOFTMAX, Activation.SIGMOID});
    }

    public static ComputationGraphConfiguration fMeasure() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.5)).graphBuilder().addInputs("in")
                .addLayer("one", new OutputLayer.Builder(new LossFMeasure()).nIn(5).nOut(1)
                        .activation(Activation.SIGMOID).build(), "in")
                .addLayer("two", new OutputLayer.Builder(new LossFMeasure(2.0)).nIn(5).nOut(2)
                        .activation(Activation.SOFTMAX).build(), "in")
                .setOutputs("one", "two")
                .build();
    }

    public static MultiLayerConfiguration mixtureDensity() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.01)).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(4).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder(LossMixtureDensity.builder().gaussians(3).labelWidth(2).build())
                        .nIn(4).nOut(12).activation(Activation.IDENTITY).build())
                .build();
    }
}
