import java.io.File;
import java.util.Map;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.samediff.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.autodiff.samediff.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Writes the entries of OwnLayers.zip into a folder, with DL4J M2.1. Given a model's zip too, it runs that instead. */
public class OwnLayers {
    public static class Bend extends SameDiffLambdaLayer {
        public SDVariable defineLayer(SameDiff sd, SDVariable x) {
            return x.mul(2).add(sd.math.square(x));
        }

        public InputType getOutputType(int index, InputType type) {
            return type;
        }
    }

    public static class Product extends SameDiffLambdaVertex {
        public SDVariable defineVertex(SameDiff sd, VertexInputs inputs) {
            return inputs.getInput(0).mul(inputs.getInput(1));
        }

        public InputType getOutputType(int index, InputType... types) {
            return types[0];
        }
    }

    public static class Gate extends SameDiffLayer {
        public int width = 3;

        public void defineParameters(SDLayerParams params) {
            params.addBiasParam("b", 1, width);
            params.addWeightParam("W", 5, width);
        }

        public void initializeParameters(Map<String, INDArray> params) {
            initWeights(5, width, WeightInit.XAVIER, params.get("W"));
            params.get("b").assign(0.3);
        }

        public SDVariable defineLayer(SameDiff sd, SDVariable x, Map<String, SDVariable> params, SDVariable mask) {
            return sd.math.tanh(x.mmul(params.get("W")).add(params.get("b")));
        }

        public InputType getOutputType(int index, InputType type) {
            return InputType.feedForward(width);
        }
    }

    static ComputationGraphConfiguration configuration() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Nesterovs(0.1, 0.8)).l2(0.05).graphBuilder()
                .addInputs("in").setInputTypes(InputType.feedForward(4))
                .addLayer("dense", new DenseLayer.Builder().nOut(5).activation(Activation.TANH).build(), "in")
                .addLayer("bend", new Bend(), "dense")
                .addVertex("product", new Product(), "bend", "dense")
                .addLayer("gate", new Gate(), "product")
                .addLayer("out", new OutputLayer.Builder(LossFunction.MSE).nOut(2).activation(Activation.TANH).build(), "gate")
                .setOutputs("out").build();
    }

    public static void main(String[] arguments) throws Exception {
        File folder = new File(arguments[0]);
        INDArray x = Nd4j.linspace(-1, 1, 24).castTo(Nd4j.defaultFloatingPointType()).reshape(6, 4);
        INDArray y = x.getColumns(0, 3).mul(0.5);
        ComputationGraph graph = new ComputationGraph(configuration());
        graph = arguments.length > 1 ? ComputationGraph.load(new File(arguments[1]), true) : graph;
        graph.init();
        graph.save(new File(folder, "model.zip"));
        Nd4j.writeAsNumpy(x, new File(folder, "input.npy"));
        Nd4j.writeAsNumpy(y.dup('c'), new File(folder, "label.npy"));
        Nd4j.writeAsNumpy(graph.outputSingle(x).dup('c'), new File(folder, "output.npy"));
        for (int step = 0; step < 3; step++) {
            graph.fit(new DataSet(x, y));
        }
        graph.save(new File(folder, "trained.zip"));
    }
}
