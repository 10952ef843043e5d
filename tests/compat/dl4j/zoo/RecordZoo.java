import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.weights.WeightInit;
import org.deeplearning4j.zoo.PretrainedType;
import org.deeplearning4j.zoo.ZooModel;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.AdaGrad;

/** Writes what the zoo of any release reports: each model's configuration, input shape and pretrained files. */
public class RecordZoo {
    static final String[] MODELS = ("AlexNet Darknet19 FaceNetNN4Small2 GoogLeNet InceptionResNetV1 LeNet NASNet ResNet50 "
            + "SimpleCNN SqueezeNet TextGenerationLSTM TinyYOLO UNet VGG16 VGG19 Xception YOLO2").split(" ");

    /** The settings of the variant "changed", each given to the builders that have it. */
    static Map<String, Object> changes(String model) {
        Map<String, Object> changes = new LinkedHashMap<>();
        changes.put("seed", 5L);
        changes.put("numClasses", 3);
        changes.put("inputShape", model.startsWith("Text") ? new int[] {9, 11} : new int[] {2, 256, 320});
        changes.put("updater", new AdaGrad(0.25, 1e-6));
        changes.put("weightInit", WeightInit.UNIFORM);
        changes.put("transferFunction", Activation.TANH);
        changes.put("embeddingSize", 16);
        changes.put("maxLength", 9);
        changes.put("totalUniqueCharacters", 11);
        changes.put("nBoxes", 2);
        changes.put("priorBoxes", new double[][] {{1, 2}, {3, 4}});
        changes.put("numBlocks", 2);
        changes.put("penultimateFilters", 48);
        changes.put("stemFilters", 8);
        changes.put("filterMultiplier", 3);
        changes.put("skipReduction", false);
        return changes;
    }

    static ZooModel create(Class<?> kind, boolean changed) throws Exception {
        if (Arrays.stream(kind.getMethods()).noneMatch(method -> method.getName().equals("builder"))) {
            ZooModel model;
            try {
                model = (ZooModel) kind.getConstructor(int.class, long.class, int.class).newInstance(7, 5L, changed ? 2 : 1);
            } catch (NoSuchMethodException withoutIterations) {
                model = (ZooModel) kind.getConstructor(int.class, long.class).newInstance(7, 5L);
            }
            if (changed) {
                model.setInputShape(new int[][] {(int[]) changes(kind.getSimpleName()).get("inputShape")});
            }
            return model;
        }
        Object builder = call(kind, null, "builder");
        Map<String, Object> settings = changed ? changes(kind.getSimpleName()) : new HashMap<>();
        settings.putIfAbsent("numClasses", 7);
        if (kind.getSimpleName().startsWith("Text")) {
            settings.putIfAbsent("inputShape", new int[] {40, 47}); // it has none of its own
        }
        for (Method method : builder.getClass().getMethods()) {
            Object value = settings.get(method.getName());
            if (value instanceof WeightInit && !method.getParameterTypes()[0].isInstance(value)) {
                value = method.getParameterTypes()[0].isInterface() ? call(WeightInit.class, value, "getWeightInitFunction") : null;
            }
            if (value != null) {
                method.invoke(builder, value);
            }
        }
        return (ZooModel) call(builder.getClass(), builder, "build");
    }

    static Object call(Class<?> kind, Object object, String name) throws Exception {
        return kind.getMethod(name).invoke(object);
    }

    static String configuration(ZooModel model) throws Exception {
        boolean tells = Arrays.stream(model.getClass().getMethods()).anyMatch(method -> method.getName().equals("conf"));
        Object conf = tells ? call(model.getClass(), model, "conf") : ((ComputationGraph) model.init()).getConfiguration();
        return (String) call(conf.getClass(), conf, "toJson");
    }

    public static void main(String[] arguments) throws Exception {
        Path folder = Files.createDirectories(Paths.get(arguments[0]));
        for (String name : MODELS) {
            for (String variant : new String[] {"default", "changed"}) {
                String stem = name + "." + variant;
                try {
                    ZooModel model = create(Class.forName("org.deeplearning4j.zoo.model." + name), variant.equals("changed"));
                    StringBuilder facts = new StringBuilder("shape " + Arrays.toString(model.metaData().getInputShape()[0]) + "\n");
                    for (PretrainedType type : PretrainedType.values()) {
                        if (model.pretrainedAvailable(type)) {
                            facts.append(type + " " + model.pretrainedUrl(type) + " " + model.pretrainedChecksum(type) + "\n");
                        }
                    }
                    Files.write(folder.resolve(stem + ".txt"), facts.toString().getBytes());
                    Files.write(folder.resolve(stem + ".json"), configuration(model).getBytes());
                } catch (ClassNotFoundException absent) {
                    break;
                } catch (Exception | Error failure) {
                    Throwable cause = failure instanceof InvocationTargetException ? failure.getCause() : failure;
                    Files.write(folder.resolve(stem + ".error"), cause.toString().getBytes());
                }
                System.gc();
            }
        }
        Runtime.getRuntime().halt(0);
    }
}
