import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.datavec.image.loader.NativeImageLoader;
import org.datavec.image.transform.ImageTransform;
import org.datavec.image.transform.ImageTransformProcess;
import org.datavec.image.transform.MultiImageTransform;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The pixels of image_0, image_1 and so on, by a loader of the "geometry", with "transforms" or "crop" if given. */
final class ImagePipeline {
    static void prepare(Recording request, Recording reply) throws Exception {
        int[] size = Arrays.stream(request.text("geometry").split(" ")).mapToInt(Integer::parseInt).toArray();
        NativeImageLoader loader = new NativeImageLoader(size[0], size[1], size[2], request.files.containsKey("crop"));
        if (request.files.containsKey("transforms")) {
            List<ImageTransform> steps = ImageTransformProcess.fromJson(request.text("transforms")).getTransformList();
            ImageTransform transform = new MultiImageTransform(steps.toArray(new ImageTransform[0]));
            loader = new NativeImageLoader(size[0], size[1], size[2], transform);
        }
        List<INDArray> images = new ArrayList<>();
        for (byte[] file; (file = request.files.get("image_" + images.size())) != null; ) {
            images.add(loader.asMatrix(new ByteArrayInputStream(file)));
        }
        INDArray pixels = Nd4j.concat(0, images.toArray(new INDArray[0]));
        if (request.text("layout").equals("flat")) {
            pixels = pixels.dup('c').reshape('c', images.size(), size[0] * size[1] * size[2]);
        }
        reply.put("input_0", Tensor.of(request.text("layout").equals("last") ? pixels.permute(0, 2, 3, 1) : pixels));
    }
}
