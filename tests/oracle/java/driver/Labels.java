import java.util.Arrays;
import java.util.Random;

/** Draws labels that suit a loss, and their masks. */
final class Labels {
    private final Random random;
    private final Tensor output;
    private final int classAxis;

    Labels(Random random, Tensor output, boolean channelsLast) {
        this.random = random;
        this.output = output;
        classAxis = channelsLast ? output.shape.length - 1 : 1;
    }

    Tensor forLoss(String loss) {
        if (output.shape.length == 1) { // a one-class score, whose labels are not read
            return Tensor.filled(new int[] {output.shape[0], 1}, output.float64, () -> 0);
        }
        int classes = output.shape[classAxis];
        switch (loss) {
            case "MCXENT":
            case "NEGATIVELOGLIKELIHOOD":
            case "LossMCXENT":
            case "LossNegativeLogLikelihood":
                return oneHot();
            case "LossFMeasure":
                return classes == 2 ? oneHot() : alternating();
            case "LossSparseMCXENT":
                return Tensor.filled(withClasses(1), output.float64, () -> random.nextInt(classes));
            case "XENT":
            case "LossBinaryXENT":
            case "LossMultiLabel":
                return Tensor.filled(output.shape, output.float64, () -> random.nextInt(2));
            case "LossHinge":
            case "LossSquaredHinge":
                return Tensor.filled(output.shape, output.float64, () -> 2 * random.nextInt(2) - 1);
            case "LossKLD":
            case "LossMAPE":
            case "LossMSLE":
            case "LossPoisson":
                return Tensor.filled(output.shape, output.float64, () -> 0.2 + 0.7 * random.nextDouble());
            case "LossMixtureDensity":
                // The cases use labels of width 2, for which each Gaussian takes 4 outputs.
                return Tensor.filled(withClasses(2), output.float64, random::nextGaussian);
            case "Yolo2OutputLayer":
                return boxes();
            default:
                return Tensor.filled(output.shape, output.float64, () -> 0.5 * random.nextGaussian());
        }
    }

    Tensor mask(Case.LabelMask kind, Tensor inputMask) {
        int[] shape = output.shape;
        switch (kind) {
            case SEQUENCE:
                return shape.length == 3 && inputMask != null ? fitted(inputMask, shape[3 - classAxis]) : null;
            case EXAMPLES:
                return everyThirdOff(new int[] {shape[0], 1});
            case FRACTIONS:
                return Tensor.filled(new int[] {shape[0], 1}, output.float64, () -> 0.25 + random.nextDouble());
            case ELEMENTS:
                return Tensor.filled(shape, output.float64, () -> random.nextDouble() < 0.65 ? 1 : 0);
            case PIXELS:
                return everyThirdOff(withClasses(1));
            default:
                return null;
        }
    }

    private int[] withClasses(int count) {
        int[] shape = output.shape.clone();
        shape[classAxis] = count;
        return shape;
    }

    private Tensor oneHot() {
        int classes = output.shape[classAxis];
        int inner = Arrays.stream(output.shape).skip(classAxis + 1).reduce(1, (a, b) -> a * b);
        Tensor labels = Tensor.filled(output.shape, output.float64, () -> 0);
        for (int row = 0; row < labels.values.length / classes; row++) {
            labels.values[(row / inner * classes + random.nextInt(classes)) * inner + row % inner] = 1;
        }
        return labels;
    }

    private Tensor alternating() {
        Tensor labels = Tensor.filled(output.shape, output.float64, () -> 0);
        Arrays.setAll(labels.values, i -> i % 2);
        return labels;
    }

    private Tensor everyThirdOff(int[] shape) {
        Tensor mask = Tensor.filled(shape, output.float64, () -> 0);
        Arrays.setAll(mask.values, i -> i % 3 == 1 ? 0 : 1);
        return mask;
    }

    private Tensor fitted(Tensor mask, int length) {
        int rows = output.shape[0];
        Tensor result = Tensor.filled(new int[] {rows, length}, output.float64, () -> 0);
        Arrays.setAll(result.values, i ->
                mask.values[i / length % mask.shape[0] * mask.shape[1] + i % length * mask.shape[1] / length]);
        return result;
    }

    /** Two objects an image, of 3 classes: corners in grid units, then the class, in the cell of the centre. */
    private Tensor boxes() {
        int classes = 3;
        int height = output.shape[2];
        int width = output.shape[3];
        int cells = height * width;
        Tensor labels = Tensor.filled(withClasses(4 + classes), output.float64, () -> 0);
        for (int image = 0; image < output.shape[0]; image++) {
            int first = random.nextInt(cells);
            for (int cell : new int[] {first, (first + 1 + random.nextInt(cells - 1)) % cells}) {
                double x = cell % width + 0.1 + 0.8 * random.nextDouble();
                double y = cell / width + 0.1 + 0.8 * random.nextDouble();
                double halfWidth = 0.3 + random.nextDouble();
                double halfHeight = 0.3 + random.nextDouble();
                double[] corners = {x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight};
                int start = image * (4 + classes) * cells + cell;
                for (int channel = 0; channel < 4; channel++) {
                    labels.values[start + channel * cells] = corners[channel];
                }
                labels.values[start + (4 + random.nextInt(classes)) * cells] = 1;
            }
        }
        return labels;
    }
}
