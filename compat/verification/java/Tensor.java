import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.DoubleSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A row-major array on the Java heap. DL4J edits its arguments in place, so every call gets a copy of one. */
final class Tensor {
    private static final Pattern NPY_HEADER =
            Pattern.compile("'descr': '<f([48])', 'fortran_order': False, 'shape': \\(([^)]*)\\)");
    private static final int NPY_PREAMBLE = 10;

    final int[] shape;
    final double[] values;
    final boolean float64;

    Tensor(int[] shape, double[] values, boolean float64) {
        this.shape = shape;
        this.values = values;
        this.float64 = float64;
    }

    static Tensor filled(int[] shape, boolean float64, DoubleSupplier next) {
        int size = Arrays.stream(shape).reduce(1, (a, b) -> a * b);
        return new Tensor(shape, DoubleStream.generate(next).limit(size).toArray(), float64);
    }

    static Tensor vector(double... values) {
        return new Tensor(new int[] {values.length}, values, true);
    }

    static Tensor of(INDArray array) {
        int[] shape = new int[array.rank()];
        Arrays.setAll(shape, axis -> (int) array.size(axis));
        INDArray rows = array.dup('c');
        // In 0.x a copy's buffer may be longer than the array.
        double[] values = Arrays.copyOf(rows.data().asDouble(), (int) array.length());
        return new Tensor(shape, values, array.data().getElementSize() == 8);
    }

    Tensor flat() {
        return new Tensor(new int[] {values.length}, values, float64);
    }

    /** Up to count examples, from the one at start. */
    Tensor rows(int start, int count) {
        int[] part = shape.clone();
        int width = values.length / shape[0];
        part[0] = Math.min(count, shape[0] - start);
        return new Tensor(part, Arrays.copyOfRange(values, start * width, (start + part[0]) * width), float64);
    }

    static Tensor joined(Tensor... parts) {
        int[] shape = parts[0].shape.clone();
        shape[0] = Arrays.stream(parts).mapToInt(part -> part.shape[0]).sum();
        double[] values = Arrays.stream(parts).flatMapToDouble(part -> Arrays.stream(part.values)).toArray();
        return new Tensor(shape, values, parts[0].float64);
    }

    INDArray toNd4j() {
        return float64 ? Nd4j.create(values.clone(), shape, 'c') : Nd4j.create(floats(), shape, 'c');
    }

    /** The largest absolute difference; infinite if the shapes differ. */
    double distance(Tensor other) {
        if (!Arrays.equals(shape, other.shape)) {
            return Double.POSITIVE_INFINITY;
        }
        double largest = 0;
        for (int i = 0; i < values.length; i++) {
            largest = Math.max(largest, Math.abs(values[i] - other.values[i]));
        }
        return largest;
    }

    byte[] toNpy() {
        StringBuilder axes = new StringBuilder();
        for (int size : shape) {
            axes.append(size).append(',');
        }
        int width = float64 ? 8 : 4;
        String header = "{'descr': '<f" + width + "', 'fortran_order': False, 'shape': (" + axes + ")}\n";
        ByteBuffer bytes = ByteBuffer.allocate(NPY_PREAMBLE + header.length() + width * values.length);
        bytes.order(ByteOrder.LITTLE_ENDIAN).put("\u0093NUMPY\1\0".getBytes(StandardCharsets.ISO_8859_1));
        bytes.putShort((short) header.length()).put(header.getBytes(StandardCharsets.ISO_8859_1));
        if (float64) {
            bytes.asDoubleBuffer().put(values);
        } else {
            bytes.asFloatBuffer().put(floats());
        }
        return bytes.array();
    }

    static Tensor fromNpy(byte[] file) {
        ByteBuffer bytes = ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN);
        int headerLength = bytes.getShort(NPY_PREAMBLE - 2);
        Matcher header = NPY_HEADER.matcher(new String(file, NPY_PREAMBLE, headerLength, StandardCharsets.ISO_8859_1));
        if (!header.find()) {
            throw new IllegalArgumentException("Arrays must be float32 or float64, in row-major order");
        }
        boolean float64 = header.group(1).equals("8");
        int[] shape = Arrays.stream(header.group(2).split(", ?")).mapToInt(Integer::parseInt).toArray();
        bytes.position(NPY_PREAMBLE + headerLength);
        return filled(shape, float64, () -> float64 ? bytes.getDouble() : bytes.getFloat());
    }

    private float[] floats() {
        float[] floats = new float[values.length];
        for (int i = 0; i < floats.length; i++) {
            floats[i] = (float) values[i];
        }
        return floats;
    }
}
